//! Comparing what the API says of stored things with what a release said of them.

use serde_json::{Value, json};

/// Whether `now` has all that `then` had. It may have further fields and items.
pub(super) fn still_holds(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            then.iter().all(|(field, then)| now.get(field).is_some_and(|now| still_holds(then, now)))
        }
        (Value::Array(then), Value::Array(now)) => {
            let mut now = now.iter();
            then.iter().all(|then| now.any(|now| still_holds(then, now)))
        }
        _ => then == now,
    }
}

/// What two answers agree on, which leaves out ports, times of last use and the like.
pub(super) fn in_common(one: &Value, other: &Value) -> Option<Value> {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => {
            let shared =
                |(field, one): (&String, _)| Some((field.clone(), in_common(one, other.get(field)?)?));
            Some(Value::Object(one.iter().filter_map(shared).collect()))
        }
        (Value::Array(one), Value::Array(other)) => {
            let is_twin = |one: &Value, other: &Value| match one.get("id") {
                Some(id) => other.get("id") == Some(id),
                None => one == other,
            };
            let shared = |one| in_common(one, other.iter().find(|other| is_twin(one, other))?);
            Some(one.iter().filter_map(shared).collect())
        }
        _ => (one == other).then(|| one.clone()),
    }
}

#[test]
fn an_answer_may_grow_and_must_not_lose_change_or_reorder_anything() {
    let then = json!({ "items": [{ "id": 1, "text": "a" }, { "id": 2 }] });
    assert!(still_holds(
        &then,
        &json!({ "items": [{ "id": 0 }, { "id": 1, "text": "a" }, { "id": 2, "new": 1 }] })
    ));
    for items in [
        json!([{ "id": 1, "text": "a" }]),
        json!([{ "id": 1, "text": "b" }, { "id": 2 }]),
        json!([{ "id": 1 }, { "id": 2 }]),
        json!([{ "id": 2 }, { "id": 1, "text": "a" }]),
    ] {
        assert!(!still_holds(&then, &json!({ "items": items })), "{items}");
    }
    let later = json!({ "items": [{ "id": 1, "text": "b" }] });
    assert_eq!(in_common(&then, &later), Some(json!({ "items": [{ "id": 1 }] })));
}
