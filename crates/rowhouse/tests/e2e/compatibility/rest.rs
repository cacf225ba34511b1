//! What an OpenAPI document promises on the wire. The names of its schemas are no part of that.

use serde_json::{Value, json};

use super::Promises;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Request,
    Reply,
}

struct Reader<'a> {
    document: &'a Value,
    promises: Promises,
    /// The references that are being followed, as a schema may hold itself.
    within: Vec<&'a str>,
}

pub(super) fn promises(document: &Value) -> Promises {
    let mut reader = Reader { document, promises: Promises::default(), within: Vec::new() };
    for (path, methods) in entries(&document["paths"]) {
        for (method, operation) in entries(methods) {
            reader.operation(&format!("{method} {path}"), operation);
        }
    }
    reader.promises
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Of a list, or the one that stands in its place.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

impl<'a> Reader<'a> {
    fn operation(&mut self, name: &str, operation: &'a Value) {
        self.promises.offer(name);
        self.promises.offer(format!("{name} is called {}", operation["operationId"]));
        if operation["security"] != json!([]) {
            self.promises.demand(name, "a sign-in");
        }
        for parameter in items(&operation["parameters"]) {
            let which = format!("{} {}", parameter["in"], parameter["name"]);
            if parameter["required"] == true {
                self.promises.demand(name, &which);
            }
            self.schema(&format!("{name} {which}"), &parameter["schema"], Way::Request);
        }
        if operation["requestBody"]["required"] == true {
            self.promises.demand(name, "a body");
        }
        for (media, body) in entries(&operation["requestBody"]["content"]) {
            self.schema(&format!("{name} takes {media} "), &body["schema"], Way::Request);
        }
        for (status, reply) in entries(&operation["responses"]) {
            self.promises.offer(format!("{name} gives {status}"));
            for (media, body) in entries(&reply["content"]) {
                self.schema(&format!("{name} gives {status} {media} "), &body["schema"], Way::Reply);
            }
        }
    }

    fn schema(&mut self, at: &str, schema: &'a Value, way: Way) {
        self.promises.offer(at);
        if let Some(reference) = schema["$ref"].as_str().filter(|it| !self.within.contains(it)) {
            self.within.push(reference);
            self.schema(at, self.resolve(schema), way);
            self.within.pop();
        }
        for kind in items(&schema["type"]) {
            match way {
                Way::Request => self.promises.offer(format!("{at} may be {kind}")),
                Way::Reply => self.promises.demand(at, &format!("a client that reads {kind}")),
            }
        }
        items(&schema["enum"]).iter().for_each(|word| self.promises.offer(format!("{at} may be {word}")));
        if way == Way::Request {
            let bounds = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"];
            for bound in bounds.into_iter().filter(|bound| !schema[bound].is_null()) {
                self.promises.demand(at, &format!("{bound} {}", schema[bound]));
            }
        }
        for field in items(&schema["required"]) {
            match way {
                Way::Request => self.promises.demand(at, &field.to_string()),
                Way::Reply => self.promises.offer(format!("{at} always has {field}")),
            }
        }
        for (field, inner) in entries(&schema["properties"]) {
            self.schema(&format!("{at}.{field}"), inner, way);
        }
        for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
            if schema[key].is_object() {
                self.schema(&format!("{at}{suffix}"), &schema[key], way);
            }
        }
        items(&schema["allOf"]).iter().for_each(|part| self.schema(at, part, way));
        for variant in items(&schema["oneOf"]) {
            let tag = self.tag(variant).map(|tag| format!("({tag})")).unwrap_or_default();
            self.schema(&format!("{at}{tag}"), variant, way);
        }
    }

    fn resolve(&self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().map_or(schema, |reference| self.document.pointer(&reference[1..]).unwrap())
    }

    /// What tells a variant from its fellows: a field that has one possible value, or else its only field.
    fn tag(&self, variant: &'a Value) -> Option<String> {
        let fields = || entries(&self.resolve(variant)["properties"]);
        let fixed = fields().map(|(_, field)| items(&field["enum"])).find(|words| words.len() == 1);
        let only = || entries(&variant["properties"]).next().filter(|_| fields().count() == 1);
        (fixed.map(|words| words[0].to_string()))
            .or_else(|| items(&variant["allOf"]).iter().rev().find_map(|part| self.tag(part)))
            .or_else(|| only().map(|(field, _)| field.clone()))
    }
}

#[test]
fn what_would_break_a_client_is_a_break_and_an_addition_is_none() {
    let thing = json!({
        "type": "object",
        "required": ["name"],
        "properties": { "name": { "type": "string" }, "kind": { "type": "string", "enum": ["a", "b"] } },
    });
    let body = |name: &str| json!({ "content": { "application/json": { "schema": { "$ref": name } } } });
    let post = json!({ "security": [], "requestBody": body("#/in"), "responses": { "201": body("#/out") } });
    let before = json!({ "paths": { "/things": { "post": post } }, "in": thing, "out": thing });
    for (place, key, value, is_break) in [
        ("/in/properties", "size", json!({ "type": "integer" }), false),
        ("/in", "required", json!([]), false),
        ("/in/properties/name", "type", json!(["string", "null"]), false),
        ("/out", "required", json!(["name", "kind"]), false),
        ("/out/properties/kind", "enum", json!(["a", "b", "c"]), false),
        ("/paths", "/others", json!({ "get": {} }), false),
        ("/in", "required", json!(["name", "kind"]), true),
        ("/in/properties/kind", "enum", json!(["a"]), true),
        ("/in/properties/name", "maxLength", json!(3), true),
        ("/in/properties/name", "type", json!("integer"), true),
        ("/out", "required", json!([]), true),
        ("/out", "properties", json!({ "name": { "type": "string" } }), true),
        ("/out/properties/name", "type", json!(["string", "null"]), true),
        ("/paths/~1things/post", "security", Value::Null, true),
        ("/paths/~1things/post", "parameters", json!([{ "name": "q", "required": true }]), true),
        ("/paths", "/things", json!({}), true),
    ] {
        let mut after = before.clone();
        after.pointer_mut(place).unwrap()[key] = value;
        let broken = promises(&before).broken_by(&promises(&after));
        assert_eq!(!broken.is_empty(), is_break, "{place} {key}: {broken:?}");
    }
}
