//! Holds what we issue against AP2's schemas, read from `COUNTERFOIL_TEST_DATA`.

use std::error::Error;
use std::path::PathBuf;

use jsonschema::{Retrieve, Uri};
use serde_json::{Value, json};

use super::draft::decode;
use super::token;

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn what_we_issue_is_an_open_payment_mandate_but_for_the_gateway_profile() {
    let schema = read_schema("open_payment_mandate.json");
    let validator = jsonschema::options().with_retriever(Folder).build(&schema).unwrap();
    let problems = |claims: &Value| -> Vec<String> {
        validator.iter_errors(claims).map(|error| error.schema_path().to_string()).collect()
    };

    let mut claims = decode(token().split('~').nth(1).unwrap())[1].take();
    let (ours, mut standard): (Vec<_>, Vec<_>) = (claims["constraints"].as_array().unwrap().iter())
        .cloned()
        .partition(|constraint| kind(constraint).starts_with("urn:counterfoil:"));
    assert_eq!(
        ours.iter().map(kind).collect::<Vec<_>>(),
        ["urn:counterfoil:gateway", "urn:counterfoil:approval", "urn:counterfoil:categories"]
    );
    assert_eq!(
        standard.iter().map(kind).collect::<Vec<_>>(),
        [
            "payment.budget",
            "payment.amount_range",
            "payment.agent_recurrence",
            "payment.allowed_payees"
        ]
    );

    // The schemas allow extra fields, so validation alone would miss a misspelt optional one.
    check_fields(&claims, &schema);
    for constraint in &standard {
        check_fields(constraint, &schema["$defs"][kind(constraint).trim_start_matches("payment.")]);
    }

    // Without our own constraints, all that is missing is the reference to a checkout mandate.
    claims["constraints"] = json!(standard);
    assert_eq!(problems(&claims), ["/properties/constraints/contains"]);
    standard.push(json!({ "type": "payment.reference", "conditional_transaction_id": "digest" }));
    claims["constraints"] = json!(standard);
    assert_eq!(problems(&claims), [""; 0]);
}

fn kind(constraint: &Value) -> &str {
    constraint["type"].as_str().unwrap()
}

#[track_caller]
fn check_fields(object: &Value, schema: &Value) {
    for name in object.as_object().unwrap().keys() {
        assert!(schema["properties"].get(name).is_some(), "AP2 has no `{name}` in {object}");
    }
}

/// Finds a schema's references beside it, and never on the network.
struct Folder;

impl Retrieve for Folder {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(read_schema(uri.path().as_str().trim_start_matches("/schemas/")))
    }
}

fn read_schema(name: &str) -> Value {
    let folder = std::env::var_os("COUNTERFOIL_TEST_DATA").expect("COUNTERFOIL_TEST_DATA is set");
    let path = PathBuf::from(folder).join("standards/ap2/schemas/ap2").join(name);
    let text = std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&text).unwrap()
}
