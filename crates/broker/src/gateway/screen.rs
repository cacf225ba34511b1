//! Holds a request against the tables in `shapes`.

use std::collections::{BTreeMap, BTreeSet};

use rowhouse_contract::proto::{GatewayFeature, GatewayUse};
use rowhouse_contract::text;
use rowhouse_llm::Wire;
use serde_json::Value;
use url::Url;

use super::denial::Denial;
use super::shapes::Shape::{self, Any, Dropped, Fields, Input, List, Picture, ProviderTool, Typed, Word};
use super::shapes::{ANTHROPIC, OPENAI, RESPONSES};

/// The part of a refused name that is quoted.
const QUOTE_BYTES: usize = 60;

/// All the tools, or all the URLs, of one request. A person may be asked about them, and must see them whole.
const DETAIL_BYTES: usize = 16 << 10;

/// No provider counts a picture as more, however large its file.
const PICTURE_TOKENS: usize = 50_000;

/// What a body needs permission for, and what in it costs less than its length.
#[derive(Debug)]
pub(super) struct Screened {
    pub(super) uses: Vec<GatewayUse>,
    /// The bytes of its inline pictures beyond `PICTURE_TOKENS` each.
    pub(super) picture_excess: usize,
}

#[derive(Default)]
struct Findings {
    /// The names of tools, and URLs.
    uses: BTreeMap<GatewayFeature, BTreeSet<String>>,
    picture_excess: usize,
}

/// Refuses a body that holds anything unlisted. Unlisted fields that are null are removed instead, as
/// SDKs send many.
pub(super) fn screen(wire: Wire, body: &mut Value) -> Result<Screened, Denial> {
    let shape = match wire {
        Wire::OpenAi => &OPENAI,
        Wire::Anthropic => &ANTHROPIC,
        Wire::Responses => &RESPONSES,
    };
    let mut found = Findings::default();
    fit(body, shape, "body", &mut found).map_err(Denial::WayOut)?;
    if wire == Wire::Responses {
        // Or the provider would keep it where every user of the key can ask for it.
        body["store"] = false.into();
    }
    let to_use = |(feature, all): (GatewayFeature, BTreeSet<String>)| {
        let detail = Vec::from_iter(all).join(" ");
        let fits = detail.len() <= DETAIL_BYTES;
        fits.then(|| GatewayUse { feature: feature.into(), detail }).ok_or(Denial::TooComplex)
    };
    let uses = found.uses.into_iter().map(to_use).collect::<Result<_, _>>()?;
    Ok(Screened { uses, picture_excess: found.picture_excess })
}

/// `place` is the field that `value` is in. An error names the part that does not fit.
fn fit(value: &mut Value, shape: &Shape, place: &str, found: &mut Findings) -> Result<(), String> {
    match (shape, value) {
        (Any | Dropped, _) | (_, Value::Null) | (List(_), Value::String(_)) => Ok(()),
        // `"auto"`, `"none"` and the like.
        (Typed(_), Value::String(_)) if place == "tool_choice" => Ok(()),
        (Word(words), Value::String(word)) if words.split(' ').any(|known| known == word) => Ok(()),
        (Picture(data, shape), value) => {
            fit(value, shape, place, found)?;
            let bytes = value.pointer(data).and_then(Value::as_str).map_or(0, str::len);
            found.picture_excess += bytes.saturating_sub(PICTURE_TOKENS);
            Ok(())
        }
        (Input, Value::String(url)) if url.starts_with("data:") => Ok(()),
        (Input, value) => {
            let url = value.as_str().and_then(web_url);
            let url =
                url.ok_or_else(|| format!("a `{place}` that is neither a `data:` URL nor a website's"))?;
            // The provider's parser may differ from ours, so it gets the form that was shown.
            *value = url.as_str().into();
            found.uses.entry(GatewayFeature::RemoteInputs).or_default().insert(url.into());
            Ok(())
        }
        (ProviderTool(shape), value) => {
            fit(value, shape, place, found)?;
            let name = value["type"].as_str().unwrap_or(place).to_owned();
            found.uses.entry(GatewayFeature::ProviderTools).or_default().insert(name);
            Ok(())
        }
        (List(item), Value::Array(items)) => {
            items.iter_mut().try_for_each(|value| fit(value, item, place, found))
        }
        (Fields(rows), Value::Object(fields)) => {
            fields
                .retain(|name, value| row(rows, name).map_or(!value.is_null(), |it| !matches!(it, Dropped)));
            fields.iter_mut().try_for_each(|(name, value)| match row(rows, name) {
                Some(shape) => fit(value, shape, name, found),
                None => Err(format!("the field `{}`", text::head(name, QUOTE_BYTES))),
            })
        }
        (Typed(rows), value @ Value::Object(_)) => {
            let kind = if value["type"].is_null() { "-" } else { value["type"].as_str().unwrap_or("?") };
            match row(rows, kind) {
                Some(shape) => fit(value, shape, place, found),
                None => Err(format!("the type `{}` in `{place}`", text::head(kind, QUOTE_BYTES))),
            }
        }
        _ => Err(format!("`{place}` in this form")),
    }
}

/// A provider may stand in a private network, so a URL that plainly leads into one is not passed on. Where a
/// name leads, only the provider knows.
fn web_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let (_, top) = url.domain()?.trim_end_matches('.').rsplit_once('.')?;
    (!matches!(top, "localhost" | "local" | "internal" | "lan" | "arpa")).then_some(url)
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
        let url = "file:///a";
        let image = |url| saying(json!({"type": "image_url", "image_url": {"url": url}}));
        let by_url = json!({"type": "image", "source": {"type": "url", "url": url}});
        let openai = [
            (json!({"models": ["other"]}), "`models`"),
            (json!({"Model": "other"}), "`Model`"),
            (json!({"api_base": url}), "`api_base`"),
            (json!({"web_search_options": {"plugins": []}}), "`plugins`"),
            (json!({"plugins": [{"id": "web"}]}), "`plugins`"),
            (json!({"tools": [{"type": "mcp", "server_url": url}]}), "`mcp`"),
            (json!({"tools": ["web_search"]}), "`tools`"),
            (json!({"tools": [{"type": "function", "google_search": {}}]}), "`google_search`"),
            (json!({"tool_choice": {"type": "file_search"}}), "`file_search`"),
            (json!({"messages": [{"role": "assistant", "audio": {"id": "a"}}]}), "`audio`"),
            (json!({"messages": [{"content": {"type": "image_url", "image_url": url}}]}), "`content`"),
            (image(url), "`url`"),
            (image("http://10.1/a"), "`url`"),
            (image("http://printer/a"), "`url`"),
            (image("http://nas.LOCAL./a"), "`url`"),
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
            (json!({"tools": [{"type": "web_fetch_29990101", "name": "web_fetch"}]}), "`web_fetch_29990101`"),
            (json!({"system": [by_url]}), "`url`"),
            (saying(json!({"type": "tool_result", "content": [by_url]})), "`url`"),
            (saying(json!({"type": "document", "source": {"type": "file", "file_id": "f"}})), "`file`"),
            (saying(json!({"type": "container_upload", "file_id": "f"})), "`container_upload`"),
            (json!({"context_management": {"edits": [{"type": "compact_20260112"}]}}), "`compact_20260112`"),
        ];
        let part = |part| json!({"input": [{"role": "user", "content": [part]}]});
        let nested = json!({"type": "namespace", "tools": [{"type": "mcp", "server_url": url}]});
        let responses = [
            (json!({"previous_response_id": "r"}), "`previous_response_id`"),
            (json!({"conversation": "c"}), "`conversation`"),
            (json!({"prompt": {"id": "p"}}), "`prompt`"),
            (json!({"background": true}), "`background`"),
            (json!({"service_tier": "priority"}), "`service_tier`"),
            (json!({"include": ["file_search_call.results"]}), "`include`"),
            (json!({"tools": [{"type": "file_search"}]}), "`file_search`"),
            (json!({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}), "`shell`"),
            (json!({"input": [{"type": "additional_tools", "tools": [nested]}]}), "`mcp`"),
            (json!({"input": [{"type": "item_reference", "id": "i"}]}), "`item_reference`"),
            (part(json!({"type": "input_file", "file_id": "f"})), "`file_id`"),
            (part(json!({"type": "input_file", "file_url": url})), "`file_url`"),
            (part(json!({"type": "input_image", "image_url": url})), "`image_url`"),
        ];
        let wires =
            [(Wire::OpenAi, &openai[..]), (Wire::Anthropic, &anthropic), (Wire::Responses, &responses)];
        for (wire, cases) in wires {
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
            assert_eq!(screen(wire, &mut screened).unwrap().uses, []);
            assert_eq!(screened, body);
        }
    }

    #[test]
    fn what_a_policy_can_allow_is_reported_whole() {
        let by_url = |url| json!({"type": "image", "source": {"type": "url", "url": url}});
        let inner = json!({"type": "tool_result", "content": [by_url(r"https://B.test\@c.test/")]});
        let mut body = json!({
            "tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 2}],
            "messages": [{"role": "user", "content": [by_url("https://a.test/1"), inner]}],
        });
        let uses = screen(Wire::Anthropic, &mut body).unwrap().uses;
        assert_eq!(
            uses.iter().map(|asked| (asked.feature(), asked.detail.as_str())).collect::<Vec<_>>(),
            [
                (GatewayFeature::ProviderTools, "web_search_20250305"),
                (GatewayFeature::RemoteInputs, "https://a.test/1 https://b.test/@c.test/"),
            ]
        );
        assert!(body.to_string().contains("https://b.test/@c.test/"));
        let uses = screen(Wire::OpenAi, &mut json!({"web_search_options": {}})).unwrap().uses;
        assert_eq!(uses[0].detail, "web_search_options");
    }

    #[test]
    fn only_a_picture_s_own_data_counts_as_less_than_its_length() {
        let picture =
            json!({"type": "image", "source": {"type": "base64", "data": "A".repeat(PICTURE_TOKENS + 9)}});
        let excess = |block| screen(Wire::Anthropic, &mut saying(block)).unwrap().picture_excess;
        assert_eq!(excess(json!({"type": "tool_use", "input": picture})), 0);
        assert_eq!(excess(json!({"type": "document", "source": picture["source"]})), 0);
        assert_eq!(excess(picture), 9);
    }

    #[test]
    fn unlisted_fields_that_are_null_are_removed() {
        let mut body = json!({"models": null, "messages": [{"content": null, "audio": null}]});
        screen(Wire::OpenAi, &mut body).unwrap();
        assert_eq!(body, json!({"messages": [{"content": null}]}));
    }
}
