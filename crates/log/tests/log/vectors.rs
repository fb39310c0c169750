use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use counterfoil_log::merkle::{Tree, leaf_hash};
use counterfoil_log::{CaseHead, Checkpoint, Fields, Head, VerifierKey, canonical};
use serde_json::Value;
use sha2::{Digest, Sha256};

fn read(name: &str) -> String {
    let folder = std::env::var("COUNTERFOIL_TEST_DATA").unwrap();
    std::fs::read_to_string(format!("{folder}/standards/vectors/{name}")).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_str(&read(name)).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn rfc_6962_roots() {
    let (vectors, mut tree) = (json("rfc6962.json"), Tree::default());
    assert_eq!(hex::encode(tree.root()), vectors["roots_hex_by_size"][0]);
    for leaf in vectors["leaves_hex"].as_array().unwrap() {
        tree.push(leaf_hash(&hex::decode(text(leaf)).unwrap()));
        assert_eq!(hex::encode(tree.root()), vectors["roots_hex_by_size"][tree.size() as usize]);
    }
    assert_eq!(tree.size(), 8);
}

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn rfc_8785_examples() {
    for name in ["arrays", "french", "unicode", "weird"] {
        let canonical = canonical(&json(&format!("jcs/input/{name}.json"))).unwrap();
        assert_eq!(canonical, read(&format!("jcs/output/{name}.json")));
    }
    for has_floats in ["structures", "values"] {
        assert!(canonical(&json(&format!("jcs/input/{has_floats}.json"))).is_err());
    }
}

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn the_signed_note_example() {
    let vector = json("signed-note.json");
    let key: VerifierKey = text(&vector["vkey"]).parse().unwrap();
    assert_eq!(key.open(text(&vector["note"])), Ok("This is an example message.\n"));
}

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn the_reference_log_is_rebuilt_from_its_skeleton() {
    let vector = json("case-bundle.json");
    let (mut head, mut cases) = (Head::default(), [CaseHead::default(); 5]);
    let skeleton = BASE64.decode(text(&vector["skeleton"])).unwrap();
    let leaves: Vec<_> = skeleton
        .chunks(40)
        .map(|item| {
            let case = u64::from_be_bytes(item[..8].try_into().unwrap());
            head.extend(case, &mut cases[case as usize], item[8..].try_into().unwrap())
        })
        .collect();

    let key = text(&vector["trust"]["vkey"]).parse().unwrap();
    let signed = Checkpoint::verify(text(&vector["bundle"]["seals"][1]["checkpoint"]), &key);
    assert_eq!(signed, Ok(Checkpoint { size: 12, root: head.tree.root() }));
    let entries = vector["bundle"]["entries"].as_array().unwrap();
    for (entry, seq) in entries.iter().zip([2, 4, 7, 9]) {
        assert_eq!(BASE64.encode(leaves[seq].to_bytes()), entry["leaf"]);
        assert_eq!(leaves[seq].body_hash[..], Sha256::digest(text(&entry["body"]))[..]);
    }
    let fields = Fields(text(&entries[0]["disclosures"][0]).into());
    assert_eq!(fields.get::<String>("country").unwrap(), "DE");
    assert!(text(&entries[0]["body"]).contains(&fields.iter().next().unwrap().digest()));
}
