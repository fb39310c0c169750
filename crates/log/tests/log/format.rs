use counterfoil_log::merkle::{Tree, leaf_hash};
use counterfoil_log::{
    Body, Checkpoint, Event, Fields, Hash, LogKey, NoteError, VerifierKey, canonical,
};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// RFC 6962's recursive definition.
fn root(leaves: &[Hash]) -> Hash {
    match leaves {
        [] => Sha256::digest([]).into(),
        [only] => *only,
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            Sha256::digest([&[1][..], &root(left), &root(right)].concat()).into()
        }
    }
}

#[test]
fn the_tree_has_the_defined_root_at_every_size_and_survives_storage() {
    let (mut tree, mut leaves) = (Tree::default(), Vec::new());
    for leaf in 0..=255 {
        assert_eq!(tree.root(), root(&leaves));
        tree = Tree::from_peaks(tree.size(), tree.peaks()).unwrap();
        leaves.push(leaf_hash(&[leaf]));
        tree.push(leaf_hash(&[leaf]));
    }
    assert_eq!(Tree::from_peaks(3, tree.peaks()), None);
}

#[test]
fn a_checkpoint_verifies_only_unedited_and_under_its_key() {
    let (key, mut tree) = (LogKey::from_seed([1; 32]), Tree::default());
    tree.push([9; 32]);
    let note = key.checkpoint(&tree);
    let verifier: VerifierKey = key.verifier().to_string().parse().unwrap();
    assert_eq!(Checkpoint::verify(&note, &verifier), Ok(Checkpoint { size: 1, root: [9; 32] }));
    assert!(Checkpoint::verify(&format!("{note}— witness AAAA\n"), &verifier).is_ok());
    assert_eq!(
        Checkpoint::verify(&note, LogKey::from_seed([2; 32]).verifier()),
        Err(NoteError::BadSignature)
    );
    for (at, old) in note.char_indices() {
        let mut edited = note.clone();
        edited.replace_range(at..at + old.len_utf8(), if old == '0' { "1" } else { "0" });
        assert!(Checkpoint::verify(&edited, &verifier).is_err(), "{edited}");
    }
}

#[test]
fn only_integers_that_every_reader_keeps_are_canonical() {
    let largest = (1_i64 << 53) - 1;
    assert_eq!(
        canonical(&json!([largest, -largest])).unwrap(),
        "[9007199254740991,-9007199254740991]"
    );
    for number in [json!(largest + 1), json!(-largest - 1), json!(u64::MAX), json!(1.5)] {
        assert!(canonical(&json!({ "a": [number] })).is_err());
    }
}

#[test]
fn a_body_is_canonical_salted_and_free_of_its_fields() {
    let new = || {
        let fields = Fields::none().with("email", "customer@example.com").with("count", &2);
        Body::new(&Event::Refusal { code: "x".into() }, fields, Timestamp::UNIX_EPOCH).unwrap()
    };
    let (body, other) = (new(), new());
    let parsed: Value = serde_json::from_str(&body.text).unwrap();
    let mut digests: Vec<_> = body.fields.iter().map(|field| field.digest()).collect();
    digests.sort();
    let salt = &parsed["salt"];
    let expected = json!({ "_sd": digests, "code": "x", "kind": "refusal", "salt": salt, "time": "1970-01-01T00:00:00Z" });
    assert_eq!(body.text, expected.to_string());
    assert_eq!(salt.as_str().unwrap().len(), 22);
    assert_eq!(body.fields.get::<String>("email").unwrap(), "customer@example.com");
    assert!(!other.text.contains(salt.as_str().unwrap()) && !other.text.contains(&digests[0]));
}
