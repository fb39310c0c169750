-- The wrk script for both sides. Each request picks one of 1,000 mandates and a fresh random
-- idempotency key. Given a file of agent tokens it drives Counterfoil, and otherwise OPA.
-- luacheck: globals init request done, read globals wrk
local random = math.random
local tokens = {}

function init(args)
  math.randomseed(tonumber(args[1]))
  if args[2] then
    for token in io.lines(args[2]) do
      tokens[#tokens + 1] = token
    end
  end
end

-- One in ten is over the per-order cap.
local function opa(key)
  local token = "t" .. random(0, 999)
  local body = string.format(
    '{"input":{"token":"%s","key":"%s","amount":%d,"currency":"USD","merchant":"shop3","category":"books"}}',
    token, key, random(10) == 1 and 20000 or 1999)
  return body, { ["Authorization"] = "Bearer " .. token }
end

-- Half are over the per-order cap and half need approval, so that PayPal is not timed.
local function counterfoil(key)
  local price = random(2) == 1 and "200.00" or "19.99"
  local body = string.format(
    '{"merchant":"shop3","currency":"USD","total":"%s","items":[{"name":"Books","quantity":1,"unit_price":"%s"}]}',
    price, price)
  return body, { ["Authorization"] = "Bearer " .. tokens[random(#tokens)], ["Idempotency-Key"] = key }
end

function request()
  local key = string.format("%08x%08x%08x%08x", random(0, 2^31 - 1),
    random(0, 2^31 - 1), random(0, 2^31 - 1), random(0, 2^31 - 1))
  local body, headers = (#tokens > 0 and counterfoil or opa)(key)
  headers["Content-Type"] = "application/json"
  return wrk.format("POST", nil, headers, body)
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"per_second":%.0f,"p99_us":%d,"requests":%d,"errors":%d}',
    summary.requests / summary.duration * 1e6, latency:percentile(99),
    summary.requests, e.connect + e.read + e.write + e.status + e.timeout))
end
