//! A fuzz target for what a box asks of a model.

use rowhouse_contract::json;
use rowhouse_llm::Wire;
use serde_json::Value;

use super::intake::{count_values, rewrite};

/// No value hides from the count, and what the provider is sent needs no more permission than was asked for.
pub fn gateway_request(body: &[u8]) {
    let Ok(parsed) = json::from_slice(body) else { return };
    assert!(values_in(&parsed) <= count_values(body));
    for wire in [Wire::OpenAi, Wire::Anthropic, Wire::Responses] {
        let Ok(first) = rewrite(wire, body.to_vec(), &[]) else { continue };
        let again = rewrite(wire, first.body, &[]).expect("what passed once passes again");
        assert_eq!((again.model, again.uses), (first.model, first.uses));
    }
}

fn values_in(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(values_in).sum(),
        Value::Object(fields) => fields.values().map(values_in).sum(),
        _ => 0,
    }
}
