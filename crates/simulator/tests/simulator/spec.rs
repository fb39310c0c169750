//! Holds an exchange against PayPal's OpenAPI files, read from `COUNTERFOIL_TEST_DATA`.
//!
//! The checks are stricter than the schemas in one way: a key that no schema declares is refused.
//! The schemas allow any extra key, so a misspelt optional field would pass.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use counterfoil_simulator::Exchange;
use jsonschema::{Draft, Validator};
use serde_json::{Value, json};

const TOKEN_PATH: &str = "/v1/oauth2/token";

static FILES: LazyLock<Vec<File>> = LazyLock::new(|| {
    ["checkout_orders_v2", "payments_payment_v2", "reporting_transactions_v1"]
        .map(File::load)
        .into()
});

/// Panics unless PayPal's files allow the request's path, method, headers, query and body.
#[track_caller]
pub fn check_request(exchange: &Exchange) {
    if let Err(problem) = request_problem(exchange) {
        panic!(
            "request {} {}: {problem}\n{}",
            exchange.method, exchange.path, exchange.request_body
        );
    }
}

/// Panics unless PayPal's files allow the reply's status and body.
#[track_caller]
pub fn check_reply(exchange: &Exchange) {
    if let Err(problem) = reply_problem(exchange) {
        panic!(
            "reply to {} {}: {problem}\n{}",
            exchange.method, exchange.path, exchange.reply_body
        );
    }
}

pub fn read_data(path: &str) -> String {
    let folder = std::env::var_os("COUNTERFOIL_TEST_DATA").expect("COUNTERFOIL_TEST_DATA is set");
    let path = PathBuf::from(folder).join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The issue codes that PayPal lists.
pub fn paypal_issue_codes() -> HashSet<String> {
    let text = read_data("paypal/openapi/issue-codes.csv");
    csv::Reader::from_reader(text.as_bytes()).records().map(|row| row.unwrap()[2].into()).collect()
}

pub fn request_problem(exchange: &Exchange) -> Result<(), String> {
    let header = |name| exchange.header(name).unwrap_or_default();
    // The files lack this operation, so the recorded call stands in.
    if exchange.path == TOKEN_PATH {
        let recorded = &recorded_token_call()["request"];
        let kind = recorded["headers"]["Content-Type"].as_str().unwrap();
        ensure(recorded["method"] == exchange.method, "wrong method")?;
        ensure(recorded["body"] == exchange.request_body, "wrong form")?;
        ensure(header("content-type").starts_with(kind), "wrong Content-Type")?;
        return ensure(header("authorization").starts_with("Basic "), "no Basic credentials");
    }
    let Operation { file, definition, path_values } = Operation::of(exchange)?;
    ensure(header("authorization").starts_with("Bearer "), "no Bearer token")?;

    let mut query: HashMap<String, String> =
        url::form_urlencoded::parse(exchange.query.as_bytes()).into_owned().collect();
    let mut headers = exchange.request_headers.clone();
    for parameter in definition["parameters"].as_array().into_iter().flatten() {
        let parameter = file.resolve(parameter);
        let name = parameter["name"].as_str().unwrap();
        let value = match parameter["in"].as_str().unwrap() {
            "path" => path_values.get(name).cloned(),
            "query" => query.remove(name),
            _ => headers.remove(&name.to_lowercase()),
        };
        match value {
            Some(value) => {
                file.check(&parameter["schema"], &value.into())
                    .map_err(|e| format!("{name}: {e}"))?;
            }
            None => ensure(parameter["required"] != true, &format!("{name} is missing"))?,
        }
    }
    let paypal_headers = headers.keys().filter(|name| name.starts_with("paypal-"));
    if let Some(name) = query.keys().chain(paypal_headers).next() {
        return Err(format!("{name} is not declared"));
    }

    let body = file.resolve(&definition["requestBody"]);
    if exchange.request_body.is_empty() {
        return ensure(body["required"] != true, "the body is missing");
    }
    ensure(!body.is_null(), "this call takes no body")?;
    ensure(header("content-type").starts_with("application/json"), "wrong Content-Type")?;
    file.check(&body["content"]["application/json"]["schema"], &parse(&exchange.request_body)?)
}

pub fn reply_problem(exchange: &Exchange) -> Result<(), String> {
    let status = exchange.status;
    // PayPal's proxies answer an outage in HTML.
    if status == 503 && exchange.reply_body.starts_with('<') {
        return Ok(());
    }
    let body = parse(&exchange.reply_body)?;
    let is_token_call = exchange.path == TOKEN_PATH;
    // The files lack OAuth's own error shape, which real traffic has.
    if body.get("error").is_some() && (status == 401 || is_token_call && status == 400) {
        return same_shape(&json!({ "error": "", "error_description": "" }), &body);
    }
    if is_token_call && status == 200 {
        return same_shape(&recorded_token_call()["response"]["body"], &body);
    }
    // Only the reporting file lists its error names, and it leaves the rate limit out.
    if is_token_call || status == 429 {
        return FILES[0].check(&json!({ "$ref": "#/components/schemas/error" }), &body);
    }
    let Operation { file, definition, .. } = Operation::of(exchange)?;
    let responses = &definition["responses"];
    let response = responses.get(status.to_string());
    let response = response.or(responses.get("default").filter(|_| status >= 400));
    let response = file.resolve(response.ok_or(format!("status {status} is not listed"))?);
    file.check(&response["content"]["application/json"]["schema"], &body)
}

struct Operation {
    file: &'static File,
    definition: &'static Value,
    path_values: HashMap<&'static str, String>,
}

impl Operation {
    fn of(exchange: &Exchange) -> Result<Self, String> {
        let found = FILES.iter().find_map(|file| {
            file.document["paths"].as_object()?.iter().find_map(|(template, methods)| {
                let path_values = match_path(template, &exchange.path)?;
                let definition = methods.get(exchange.method.to_lowercase())?;
                Some(Self { file, definition, path_values })
            })
        });
        found.ok_or("no such operation".into())
    }
}

fn match_path<'a>(template: &'a str, path: &str) -> Option<HashMap<&'a str, String>> {
    if template.split('/').count() != path.split('/').count() {
        return None;
    }
    let mut values = HashMap::new();
    for (expected, given) in template.split('/').zip(path.split('/')) {
        if expected.starts_with('{') {
            values.insert(expected.trim_matches(['{', '}']), given.into());
        } else if expected != given {
            return None;
        }
    }
    Some(values)
}

struct File {
    document: Value,
    /// By the text of their schema, because compiling one is slow.
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

impl File {
    fn load(name: &str) -> Self {
        let mut document = parse(&read_data(&format!("paypal/openapi/{name}.json"))).unwrap();
        // The reporting file fixes the very sentence of each error. The simulator words its own.
        for (name, schema) in document["components"]["schemas"].as_object_mut().unwrap() {
            if let Some(message) = schema.pointer_mut("/properties/message")
                && name.starts_with("error_")
            {
                *message = json!({ "type": "string" });
            }
        }
        Self { document, validators: Mutex::default() }
    }

    fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        match value["$ref"].as_str() {
            Some(target) => self.resolve(self.document.pointer(&target[1..]).unwrap()),
            None => value,
        }
    }

    fn check(&self, schema: &Value, value: &Value) -> Result<(), String> {
        let compile = || {
            let schemas = &self.document["components"]["schemas"];
            let root = json!({ "allOf": [schema], "components": { "schemas": schemas } });
            Arc::new(jsonschema::options().with_draft(Draft::Draft4).build(&root).unwrap())
        };
        let validator = self
            .validators
            .lock()
            .unwrap()
            .entry(schema.to_string())
            .or_insert_with(compile)
            .clone();
        validator.validate(value).map_err(|error| format!("{}: {error}", error.instance_path()))?;
        self.check_keys(vec![schema], value, "")
    }

    /// `schemas` are all that describe `value`.
    fn check_keys<'a>(
        &'a self,
        mut schemas: Vec<&'a Value>,
        value: &Value,
        at: &str,
    ) -> Result<(), String> {
        let mut parts = Vec::new();
        while let Some(schema) = schemas.pop().map(|schema| self.resolve(schema)) {
            let branches = ["allOf", "oneOf", "anyOf"].map(|word| schema[word].as_array());
            schemas.extend(branches.into_iter().flatten().flatten());
            parts.push(schema);
        }
        for (index, entry) in value.as_array().into_iter().flatten().enumerate() {
            let schemas = parts.iter().filter_map(|part| part.get("items")).collect();
            self.check_keys(schemas, entry, &format!("{at}/{index}"))?;
        }
        for (key, entry) in value.as_object().into_iter().flatten() {
            let schemas =
                Vec::from_iter(parts.iter().filter_map(|part| part["properties"].get(key)));
            ensure(!schemas.is_empty(), &format!("{at}/{key} is not declared"))?;
            self.check_keys(schemas, entry, &format!("{at}/{key}"))?;
        }
        Ok(())
    }
}

fn recorded_token_call() -> Value {
    parse(&read_data("paypal/recorded/oauth-token.json")).unwrap()
}

/// The same keys, with values of the same JSON types.
fn same_shape(model: &Value, body: &Value) -> Result<(), String> {
    let shape = |value: &Value| -> HashMap<_, _> {
        let entries = value.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.clone(), std::mem::discriminant(value))).collect()
    };
    ensure(shape(model) == shape(body), "not the shape of real traffic")
}

fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))
}

fn ensure(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.into()) }
}
