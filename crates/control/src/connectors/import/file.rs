//! Reads the files in which Claude, Cursor, VS Code and their like list MCP servers.
//!
//! The file holds credentials, so no message quotes any of its values.

use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions};
use rowhouse_contract::json::{RESERVED_KEY, ReservedKey};
use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use serde_json::{Map, Value};

use crate::connectors::program::Program;
use crate::connectors::rows::CONNECTORS_PER_SCOPE;

/// Where the servers may be, as JSON pointers. Last comes a file that holds nothing else.
const PLACES: [&str; 4] = ["/mcpServers", "/servers", "/mcp/servers", ""];

const URL_FIELDS: [&str; 3] = ["url", "serverUrl", "httpUrl"];

/// The transport sets these itself.
const IMPLIED_HEADERS: [&str; 2] = ["accept", "content-type"];

/// A server's name as it is reported. A connector's is shorter still.
const NAME_BYTES: usize = 64;

const BY_HAND: &str = "Correct the file, or add it with `rowhouse connector add`.";

pub(super) struct Entry {
    pub(super) name: String,
    pub(super) server: Result<Server, Fault>,
}

pub(super) enum Server {
    Remote { url: String, header: Option<(String, String)> },
    Local(Program),
}

/// An error completes "The file …".
pub(super) fn read(text: &str) -> Result<Vec<Entry>, String> {
    // These two would read `"a" "b"` as a list, and `C:\Users` as `C:Users`.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    let text = text.trim_start_matches('\u{feff}');
    if has_reserved_key(text) {
        return Err(format!("cannot be read, as {ReservedKey}"));
    }
    let root: Value = jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| {
        format!("is not valid JSON at line {}, column {}", error.line_display(), error.column_display())
    })?;
    let has_a_server = |servers: &&Map<String, Value>| {
        servers
            .values()
            .any(|server| URL_FIELDS.iter().chain(&["command"]).any(|field| server.get(field).is_some()))
    };
    let servers = PLACES.iter().filter_map(|place| root.pointer(place)?.as_object()).find(has_a_server);
    let servers =
        servers.ok_or("lists no server with a `command` or a `url` under `mcpServers` or `servers`")?;
    if servers.len() > CONNECTORS_PER_SCOPE {
        return Err(format!(
            "lists more than {CONNECTORS_PER_SCOPE} servers, which is all that a scope can have"
        ));
    }
    Ok(servers
        .iter()
        .map(|(name, entry)| Entry { name: connector_name(name), server: server(entry) })
        .collect())
}

pub(super) fn connector_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.'));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    head(&words.join("-").to_ascii_lowercase(), NAME_BYTES).to_owned()
}

pub(super) fn secret_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}

/// JSON with comments has more ways to spell it than `json::check` knows.
fn has_reserved_key(text: &str) -> bool {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut tokens = std::iter::from_fn(|| scanner.scan().ok().flatten());
    tokens.any(|token| matches!(token, Token::String(text) if text == RESERVED_KEY))
}

fn server(entry: &Value) -> Result<Server, Fault> {
    if entry["disabled"] == true || entry["enabled"] == false {
        return Err(Fault::new("It is disabled in the file.", "Enable it there to import it."));
    }
    match (URL_FIELDS.iter().find_map(|field| entry[field].as_str()), &entry["command"]) {
        (Some(url), Value::Null) => remote(url, entry),
        (None, Value::String(_) | Value::Array(_)) => local(entry).map(Server::Local),
        _ => Err(Fault::new("It must have either a `command` or a `url`.", BY_HAND)),
    }
}

fn remote(url: &str, entry: &Value) -> Result<Server, Fault> {
    if entry["type"] == "sse" || entry["transport"] == "sse" {
        return Err(Fault::new(
            "It uses the older HTTP+SSE transport, which is not supported.",
            "Add it by its Streamable HTTP URL, which often ends in `/mcp`.",
        ));
    }
    let mut headers = pairs(entry, "headers")?;
    headers.retain(|(name, _)| !IMPLIED_HEADERS.contains(&name.to_ascii_lowercase().as_str()));
    if headers.len() > 1 {
        return Err(Fault::new("It has several headers, and a connector sends only its token's.", BY_HAND));
    }
    if url.contains("${") || headers.iter().any(|(_, value)| value.contains("${")) {
        return Err(Fault::new(
            "Its URL or its token is a variable, whose value is not in the file.",
            "Add it with `rowhouse connector add NAME --url URL --token`.",
        ));
    }
    Ok(Server::Remote { url: url.to_owned(), header: headers.pop() })
}

fn local(entry: &Value) -> Result<Program, Fault> {
    if let Some(field) =
        ["cwd", "envFile"].into_iter().find(|field| entry[field].as_str().is_some_and(|it| !it.is_empty()))
    {
        return Err(Fault::new(format!("Its `{field}` names a path that its box does not have."), BY_HAND));
    }
    let mut command = match &entry["command"] {
        // Some clients hand a command to a shell, so files have its arguments in it.
        Value::String(line) if line.starts_with('/') || line.contains('\\') => vec![line.clone()],
        Value::String(line) if line.contains(['"', '\'']) => {
            return Err(Fault::new("Its `command` has quotes in it.", "Move its arguments to `args`."));
        }
        Value::String(line) => line.split_whitespace().map(with_plain_references).collect(),
        _ => words(entry, "command")?,
    };
    command.extend(words(entry, "args")?);
    // On Windows, `npx` has to be started through `cmd /c`.
    if matches!(command.as_slice(), [shell, flag, _, ..] if shell.starts_with("cmd") && flag.eq_ignore_ascii_case("/c"))
    {
        command.drain(..2);
    }
    if command.first().is_some_and(|program| ["docker", "podman"].iter().any(|it| program.ends_with(it))) {
        return Err(Fault::new(
            "It runs in a container, which a box cannot start.",
            "Add it by its URL, or by a command such as `npx` or `uvx`.",
        ));
    }
    let env = pairs(entry, "env")?.into_iter().map(|(name, value)| (name, with_plain_references(&value)));
    Ok(Program { command, env: env.collect() })
}

/// Turns VS Code's `${env:NAME}` and `${input:name}` into `${NAME}`.
fn with_plain_references(text: &str) -> String {
    let mut pieces = text.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |so_far, piece| {
        let reference = piece.strip_prefix("env:").or(piece.strip_prefix("input:"));
        match reference.and_then(|reference| reference.split_once('}')) {
            Some((name, rest)) => format!("{so_far}${{{}}}{rest}", secret_name(name)),
            None => format!("{so_far}${{{piece}"),
        }
    })
}

fn words(entry: &Value, field: &str) -> Result<Vec<String>, Fault> {
    let words = match &entry[field] {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(|item| Some(with_plain_references(&text(item)?))).collect(),
        _ => None,
    };
    words.ok_or_else(|| Fault::new(format!("Its `{field}` is not a list of texts."), BY_HAND))
}

fn pairs(entry: &Value, field: &str) -> Result<Vec<(String, String)>, Fault> {
    let pairs = match &entry[field] {
        Value::Null => Some(Vec::new()),
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| Some((name.clone(), text(value)?))).collect()
        }
        _ => None,
    };
    pairs.ok_or_else(|| Fault::new(format!("Its `{field}` is not an object of texts."), BY_HAND))
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    /// Each entry as a line.
    fn summary(text: &str) -> Vec<String> {
        let line = |Entry { name, server }| match server {
            Ok(Server::Remote { url, header }) => format!("{name}: {url} {header:?}"),
            Ok(Server::Local(Program { command, env })) => format!("{name}: {} {env:?}", command.join("|")),
            Err(fault) => format!("{name}: {}", fault.cause),
        };
        read(text).unwrap().into_iter().map(line).collect()
    }

    #[test]
    fn each_client_s_way_of_writing_a_server_reads_alike() {
        for text in [
            r#"{"mcpServers": {"my-db": {"command": "npx", "args": ["-y", "db", "80"], "env": {"K": "${A_B}"}}}}"#,
            "\u{feff}// Mine\r\n{\"servers\": {\"My DB\": {\"type\": \"stdio\", /* new */ \"command\": \"npx -y db\",\r\n\
             \"args\": [80,], \"env\": {\"K\": \"${input:a-b}\", \"L\": null},},},}",
            r#"{"mcp": {"servers": {"@my/db": {"command": "cmd", "args": ["/c", "npx", "-y", "db", "80"],
                "env": {"K": "${env:A_B}"}}}}, "mcpServers": {}}"#,
            r#"{"my-db": {"command": ["npx", "-y", "db", "80"], "env": {"K": "${A_B}"}}}"#,
        ] {
            assert_eq!(summary(text), [r#"my-db: npx|-y|db|80 {"K": "${A_B}"}"#], "{text}");
        }
        let remote =
            json!({"a": {"serverUrl": "https://a.example", "headers": {"Accept": "*/*", "X-Key": "k"}}});
        assert_eq!(summary(&remote.to_string()), [r#"a: https://a.example Some(("X-Key", "k"))"#]);
    }

    #[test]
    fn what_would_not_work_is_refused_with_why() {
        for (server, why) in [
            (json!({"url": "https://a.example/sse", "type": "sse"}), "HTTP+SSE"),
            (
                json!({"url": "https://a.example", "headers": {"Authorization": "Bearer ${env:T}"}}),
                "variable",
            ),
            (json!({"url": "https://a.example", "headers": {"A": "1", "B": "2"}}), "several headers"),
            (json!({"url": "https://a.example", "command": "x"}), "either"),
            (json!({"command": "x", "disabled": true}), "disabled"),
            (json!({"command": "x", "args": "-y db"}), "`args`"),
            (json!({"command": "x", "cwd": "/home/ada"}), "`cwd`"),
            (json!({"command": "docker", "args": ["run"]}), "container"),
        ] {
            let line = summary(&json!({"mcpServers": {"a": server}}).to_string()).concat();
            assert!(line.contains(why), "{line}");
        }
        for text in
            ["", "[]", "{}", r#"{"a": {"command": "C:\Users"}}"#, "{\"a\": hunter2", &"[".repeat(99_999)]
        {
            assert!(!read(text).err().unwrap().contains("hunter2"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn arguments_come_through_as_they_are(args in prop::collection::vec(r#"(\$\{|//|/\*|[a ,}\]"\\取\n]){0,8}"#, 0..4)) {
            let text = json!({"mcpServers": {"a": {"command": "x", "args": args}}}).to_string();
            let Ok(Server::Local(program)) = read(&text).unwrap().remove(0).server else { panic!("{text}") };
            prop_assert_eq!(&program.command[1..], args);
        }
    }
}
