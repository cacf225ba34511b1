//! What a request to a model may hold.
//!
//! Providers can search the web, fetch URLs, call MCP servers, open stored files and fall back to other
//! models. For a box with no network each is a way out, and new ones appear all the time. So these tables
//! list what is harmless, and all else is refused. Names must match exactly, because some servers read
//! `Model` as `model`.

use rowhouse_contract::text;
use rowhouse_llm::Wire;
use serde_json::Value;

use self::Shape::{Any, Fields, Inline, List, Typed};
use super::denial::Denial;

/// The part of a refused name that is quoted.
const QUOTE_BYTES: usize = 60;

enum Shape {
    /// Nothing that the provider acts on: a setting, a schema, a call's arguments.
    Any,
    /// A URL that holds its own data.
    Inline,
    /// A list of these, or plain text.
    List(&'static Shape),
    /// An object with only these fields. Each row has names, separated by spaces, and their shape.
    Fields(&'static [(&'static str, &'static Shape)]),
    /// An object whose `type` picks a row in the same way. `-` stands for no type.
    Typed(&'static [(&'static str, &'static Shape)]),
}

static OPENAI: Shape = Fields(&[
    ("model stream stream_options max_tokens max_completion_tokens n stop seed user safety_identifier", &Any),
    ("temperature top_p top_k min_p frequency_penalty presence_penalty repetition_penalty logit_bias", &Any),
    ("logprobs top_logprobs response_format reasoning reasoning_effort thinking verbosity", &Any),
    ("parallel_tool_calls prompt_cache_key prompt_cache_retention store", &Any),
    ("messages", &List(&OPENAI_MESSAGE)),
    ("tools", &List(&OPENAI_TOOL)),
    ("tool_choice", &OPENAI_TOOL),
]);

static OPENAI_TOOL: Shape =
    Typed(&[("function custom", &Fields(&[("type function custom cache_control", &Any)]))]);

static OPENAI_MESSAGE: Shape = Fields(&[
    ("role name refusal annotations tool_calls tool_call_id cache_control", &Any),
    ("reasoning reasoning_content reasoning_details extra_content", &Any),
    ("content", &List(&OPENAI_PART)),
]);

static OPENAI_PART: Shape = Typed(&[
    ("text refusal", &Fields(&[("type text refusal cache_control", &Any)])),
    ("image_url", &Fields(&[("type", &Any), ("image_url", &Fields(&[("url", &Inline), ("detail", &Any)]))])),
    ("file", &Fields(&[("type", &Any), ("file", &Fields(&[("file_data", &Inline), ("filename", &Any)]))])),
]);

static ANTHROPIC: Shape = Fields(&[
    ("model stream max_tokens stop_sequences temperature top_p top_k", &Any),
    ("thinking output_config tool_choice cache_control", &Any),
    ("metadata", &Fields(&[("user_id", &Any)])),
    ("system", &List(&ANTHROPIC_BLOCK)),
    ("messages", &List(&Fields(&[("role", &Any), ("content", &List(&ANTHROPIC_BLOCK))]))),
    ("tools", &List(&ANTHROPIC_TOOL)),
]);

static ANTHROPIC_TOOL: Shape = Typed(&[(
    "- custom",
    &Fields(&[(
        "type name description input_schema input_examples strict eager_input_streaming cache_control",
        &Any,
    )]),
)]);

static ANTHROPIC_BLOCK: Shape = Typed(&[
    ("text", &Fields(&[("type text citations cache_control", &Any)])),
    ("thinking redacted_thinking", &Fields(&[("type thinking signature data", &Any)])),
    ("tool_use", &Fields(&[("type id name input caller cache_control", &Any)])),
    (
        "tool_result",
        &Fields(&[("type tool_use_id is_error cache_control", &Any), ("content", &List(&ANTHROPIC_BLOCK))]),
    ),
    (
        "image document",
        &Fields(&[("type title context citations cache_control", &Any), ("source", &ANTHROPIC_SOURCE)]),
    ),
]);

static ANTHROPIC_SOURCE: Shape = Typed(&[("base64 text", &Fields(&[("type media_type data", &Any)]))]);

/// Refuses a body that holds anything unlisted. Unlisted fields that are null are removed instead, as
/// SDKs send many.
pub(super) fn screen(wire: Wire, body: &mut Value) -> Result<(), Denial> {
    let shape = match wire {
        Wire::OpenAi => &OPENAI,
        Wire::Anthropic => &ANTHROPIC,
    };
    fit(body, shape, "body").map_err(Denial::WayOut)
}

/// `place` is the field that `value` is in. An error names the part that does not fit.
fn fit(value: &mut Value, shape: &Shape, place: &str) -> Result<(), String> {
    match (shape, value) {
        (Any, _) | (_, Value::Null) | (List(_), Value::String(_)) => Ok(()),
        // `"auto"`, `"none"` and the like.
        (Typed(_), Value::String(_)) if place == "tool_choice" => Ok(()),
        (Inline, Value::String(url)) if url.starts_with("data:") => Ok(()),
        (Inline, _) => Err(format!("a `{place}` that is not a `data:` URL")),
        (List(item), Value::Array(items)) => items.iter_mut().try_for_each(|value| fit(value, item, place)),
        (Fields(rows), Value::Object(fields)) => {
            fields.retain(|name, value| !value.is_null() || row(rows, name).is_some());
            fields.iter_mut().try_for_each(|(name, value)| match row(rows, name) {
                Some(shape) => fit(value, shape, name),
                None => Err(format!("the field `{}`", text::head(name, QUOTE_BYTES))),
            })
        }
        (Typed(rows), value @ Value::Object(_)) => {
            let kind = if value["type"].is_null() { "-" } else { value["type"].as_str().unwrap_or("?") };
            match row(rows, kind) {
                Some(shape) => fit(value, shape, place),
                None => Err(format!("the type `{}` in `{place}`", text::head(kind, QUOTE_BYTES))),
            }
        }
        _ => Err(format!("`{place}` in this form")),
    }
}

fn row(rows: &[(&str, &'static Shape)], wanted: &str) -> Option<&'static Shape> {
    rows.iter().find(|(names, _)| names.split(' ').any(|name| name == wanted)).map(|&(_, shape)| shape)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn saying(part: Value) -> Value {
        json!({"messages": [{"role": "user", "content": [part]}]})
    }

    #[test]
    fn ways_out_are_refused_by_name() {
        let url = "https://elsewhere.test/a";
        let by_url = json!({"type": "image", "source": {"type": "url", "url": url}});
        let openai = [
            (json!({"models": ["other"]}), "`models`"),
            (json!({"Model": "other"}), "`Model`"),
            (json!({"api_base": url}), "`api_base`"),
            (json!({"web_search_options": {}}), "`web_search_options`"),
            (json!({"plugins": [{"id": "web"}]}), "`plugins`"),
            (json!({"tools": [{"type": "mcp", "server_url": url}]}), "`mcp`"),
            (json!({"tools": ["web_search"]}), "`tools`"),
            (json!({"tools": [{"type": "function", "google_search": {}}]}), "`google_search`"),
            (json!({"tool_choice": {"type": "web_search"}}), "`web_search`"),
            (json!({"messages": [{"role": "assistant", "audio": {"id": "a"}}]}), "`audio`"),
            (json!({"messages": [{"content": {"type": "image_url", "image_url": url}}]}), "`content`"),
            (saying(json!({"type": "image_url", "image_url": {"url": url}})), "`url`"),
            (saying(json!({"type": "image_url", "image_url": url})), "`image_url`"),
            (saying(json!({"type": "text", "image_url": {"url": url}})), "`image_url`"),
            (saying(json!({"type": "video_url", "video_url": {"url": url}})), "`video_url`"),
            (saying(json!({"type": "file", "file": {"file_id": "f"}})), "`file_id`"),
            (saying(json!({"type": "file", "file": {"file_data": url}})), "`file_data`"),
        ];
        let anthropic = [
            (json!({"mcp_servers": [{"url": url}]}), "`mcp_servers`"),
            (json!({"container": "c"}), "`container`"),
            (json!({"fallbacks": [{"model": "other"}]}), "`fallbacks`"),
            (json!({"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}), "`web_fetch_20250910`"),
            (json!({"system": [by_url]}), "`url`"),
            (saying(json!({"type": "tool_result", "content": [by_url]})), "`url`"),
            (saying(json!({"type": "document", "source": {"type": "file", "file_id": "f"}})), "`file`"),
            (saying(json!({"type": "container_upload", "file_id": "f"})), "`container_upload`"),
        ];
        for (wire, cases) in [(Wire::OpenAi, &openai[..]), (Wire::Anthropic, &anthropic[..])] {
            for (body, name) in cases {
                let result = screen(wire, &mut body.clone());
                assert!(
                    matches!(&result, Err(Denial::WayOut(part)) if part.contains(name)),
                    "{body}: {result:?}"
                );
            }
        }
    }

    #[test]
    fn inline_data_and_a_tool_s_own_words_pass_unchanged() {
        let own = json!({"type": "url", "url": "https://elsewhere.test", "file_id": "f"});
        let cases = [
            (
                Wire::OpenAi,
                saying(json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}})),
            ),
            (Wire::OpenAi, json!({"tool_choice": "auto", "tools": [{"type": "function", "function": own}]})),
            (Wire::Anthropic, saying(json!({"type": "image", "source": {"type": "base64", "data": "AA"}}))),
            (Wire::Anthropic, saying(json!({"type": "tool_use", "id": "a", "name": "fetch", "input": own}))),
            (Wire::Anthropic, json!({"system": "Hi", "tools": [{"name": "fetch", "input_schema": own}]})),
        ];
        for (wire, body) in cases {
            let mut screened = body.clone();
            screen(wire, &mut screened).unwrap();
            assert_eq!(screened, body);
        }
    }

    #[test]
    fn unlisted_fields_that_are_null_are_removed() {
        let mut body = json!({"models": null, "messages": [{"content": null, "audio": null}]});
        screen(Wire::OpenAi, &mut body).unwrap();
        assert_eq!(body, json!({"messages": [{"content": null}]}));
    }
}
