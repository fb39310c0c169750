//! The page on which a buyer approves an order. It has no sign-in: the buyer picks an account.

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;

use crate::Simulator;
use crate::api::form_value;
use crate::money::Money;
use crate::order::Order;
use crate::world::{Key, World};

const STYLE: &str = "body{font:1rem/1.5 system-ui,sans-serif;max-width:30rem;margin:3rem auto;\
    padding:0 1rem}table{width:100%;border-collapse:collapse;margin:1rem 0}\
    td,th{padding:.4rem 0;border-bottom:1px solid #ccc;text-align:left}\
    td:last-child{text-align:right}select,button{display:block;width:100%;margin:.5rem 0;\
    padding:.6rem;font:inherit}";

pub fn routes() -> Router<Simulator> {
    Router::new().route("/checkoutnow", get(show).post(approve))
}

async fn show(State(simulator): State<Simulator>, uri: Uri) -> Response {
    let world = simulator.world();
    let Some(order) = find(&world, &uri).map(|key| &world.orders[key]) else {
        return not_found();
    };
    if order.capture.is_some() {
        return page(StatusCode::OK, "Already paid", "<p>This order has been paid.</p>");
    }
    let purchase = &order.purchase;
    let payee = &world.accounts[purchase.payee];
    let description =
        purchase.description.as_deref().map(|text| format!("<p>{}</p>", escape(text)));
    let items = purchase.items.iter().map(|item| {
        let line = item.unit_amount.currency.of(item.unit_amount.minor * item.quantity);
        format!(
            "<tr><td>{} × {}</td><td>{}</td></tr>",
            item.quantity,
            escape(&item.name),
            price(line)
        )
    });
    let payers = world.accounts.other_than(purchase.payee).map(|key| {
        let account = &world.accounts[key];
        let (id, name, email) =
            (escape(&account.id), escape(&account.name), escape(&account.email));
        format!("<option value=\"{id}\">{name} ({email})</option>")
    });
    let content = format!(
        "<p>{email}</p>{description}\
         <table>{items}<tr><th scope=\"row\">Total</th><td>{total}</td></tr></table>\
         <form method=\"post\"><label for=\"payer\">Pay from</label>\
         <select id=\"payer\" name=\"payer\">{payers}</select><button>Approve</button></form>",
        email = escape(&payee.email),
        description = description.unwrap_or_default(),
        items = items.collect::<String>(),
        total = price(purchase.amount),
        payers = payers.collect::<String>(),
    );
    page(StatusCode::OK, &format!("Pay {}", payee.name), &content)
}

async fn approve(State(simulator): State<Simulator>, uri: Uri, form: Bytes) -> Response {
    let mut world = simulator.world();
    let Some(order) = find(&world, &uri) else {
        return not_found();
    };
    let payer = match form_value(&form, "payer").filter(|name| !name.is_empty()) {
        Some(name) => world.accounts.named(&name),
        None => {
            // With no other account, the payee stands in and is refused below.
            let payee = world.orders[order].purchase.payee;
            Ok(world.accounts.other_than(payee).next().unwrap_or(payee))
        }
    };
    let payer = match payer.and_then(|payer| world.approve(order, payer).map(|()| payer)) {
        Ok(payer) => payer,
        Err(error) => {
            let content = format!("<p>{}</p>", escape(&error.to_string()));
            return page(StatusCode::UNPROCESSABLE_ENTITY, "Not approved", &content);
        }
    };
    let order = &world.orders[order];
    let Some(mut url) = order.purchase.return_url.clone() else {
        return page(StatusCode::OK, "Approved", "<p>You can close this page.</p>");
    };
    url.query_pairs_mut()
        .append_pair("token", &order.id)
        .append_pair("PayerID", &world.accounts[payer].id);
    Redirect::to(url.as_str()).into_response()
}

fn find(world: &World, uri: &Uri) -> Option<Key<Order>> {
    world.live_order(&form_value(uri.query()?.as_bytes(), "token")?)
}

fn not_found() -> Response {
    page(StatusCode::NOT_FOUND, "No such order", "<p>The link is wrong, or it has expired.</p>")
}

/// `title` is text. `content` is HTML, so its caller escapes what goes into it.
fn page(status: StatusCode, title: &str, content: &str) -> Response {
    let title = escape(title);
    let html = format!(
        "<!doctype html><html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\
         <title>{title}</title><style>{STYLE}</style></head><body><main><h1>{title}</h1>{content}\
         <p><small>This is a simulator. No real money moves.</small></p></main></body></html>"
    );
    (status, Html(html)).into_response()
}

fn price(amount: Money) -> String {
    format!("{amount} {}", amount.currency.code())
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}
