//! The tools of one connector, as far as they can be offered to a model.

use rowhouse_contract::proto::ToolFilter;
use rowhouse_contract::text::head;
use serde::Serialize;
use serde_json::Value;

use super::{alias, quoted, schema};

/// The tools that are kept of one connector, and all of their text together.
const TOOLS: usize = 512;
const CATALOG_BYTES: usize = 1 << 20;

const NAME_BYTES: usize = 256;

/// A longer description is cut.
const DESCRIPTION_BYTES: usize = 4 << 10;

const SCHEMA_BYTES: usize = 64 << 10;

/// The tools that are left out with a notice each. The rest share one.
const NOTICES: usize = 4;

#[derive(Clone, Serialize)]
pub(super) struct Tool {
    /// The connector's own name for it.
    #[serde(skip)]
    pub(super) name: String,
    #[serde(rename = "name")]
    pub(super) alias: String,
    pub(super) description: String,
    pub(super) parameters: Value,
    /// By the connector's own word.
    #[serde(skip)]
    pub(super) read_only: bool,
    #[serde(skip)]
    pub(super) bytes: usize,
}

impl Tool {
    pub(super) fn passes(&self, filter: &ToolFilter) -> bool {
        filter.denied == filter.exceptions.contains(&self.name)
    }
}

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) tools: Vec<Tool>,
    bytes: usize,
    notices: Vec<String>,
    left_out: usize,
    /// The server's list goes on beyond what was read.
    pub(super) has_further_pages: bool,
}

impl Catalog {
    /// Takes one entry of `tools/list`. Whatever is wrong with it costs only that tool.
    pub(super) fn add(&mut self, connector: &str, entry: &Value) {
        match self.admit(connector, entry) {
            Ok(tool) => {
                self.bytes += tool.bytes;
                self.tools.push(tool);
            }
            Err(why) => {
                self.left_out += 1;
                if self.left_out <= NOTICES {
                    let name = quoted(head(entry["name"].as_str().unwrap_or_default(), NAME_BYTES));
                    self.notices.push(format!(
                        "The tool `{name}` of the connector `{connector}` is left out, as {why}."
                    ));
                }
            }
        }
    }

    pub(super) fn find(&self, alias: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.alias == alias)
    }

    pub(super) fn notices(&self, connector: &str) -> impl Iterator<Item = String> {
        let more = self.left_out - self.notices.len();
        let rest =
            (more > 0).then(|| format!("{more} more tools of the connector `{connector}` are left out."));
        let unread = self.has_further_pages.then(|| {
            format!(
                "The connector `{connector}` lists its tools on too many pages, so the last are left out."
            )
        });
        self.notices.iter().cloned().chain(rest).chain(unread)
    }

    fn admit(&self, connector: &str, entry: &Value) -> Result<Tool, &'static str> {
        let is_name =
            |name: &&str| (1..=NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
        let name = entry["name"].as_str().filter(is_name).ok_or("it has no usable name")?;
        let alias = alias::of(connector, name);
        if self.find(&alias).is_some() {
            return Err("another tool has its name");
        }
        if entry["execution"]["taskSupport"] == "required" {
            return Err("it can only run as an MCP task");
        }
        if entry["inputSchema"].to_string().len() > SCHEMA_BYTES {
            return Err("its schema is too large");
        }
        let parameters = schema::normalised(&entry["inputSchema"])?;
        let description = entry["description"].as_str().or(entry["title"].as_str()).unwrap_or(name);
        let description = head(description, DESCRIPTION_BYTES).to_owned();
        let bytes = alias.len() + description.len() + parameters.to_string().len();
        if self.tools.len() == TOOLS || self.bytes + bytes > CATALOG_BYTES {
            return Err("the connector has too many tools");
        }
        let read_only = entry["annotations"]["readOnlyHint"] == true;
        Ok(Tool { name: name.to_owned(), alias, description, parameters, read_only, bytes })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_flood_of_tools_is_cut_off_with_few_notices() {
        let mut catalog = Catalog::default();
        for entry in [json!(7), json!({"name": "a\u{1b}[2J"}), json!({"name": "0"})] {
            catalog.add("crm", &entry);
        }
        for number in 0..TOOLS + 10 {
            catalog.add("crm", &json!({"name": number.to_string()}));
        }
        let notices: Vec<_> = catalog.notices("crm").collect();
        assert_eq!((catalog.tools.len(), notices.len()), (TOOLS, NOTICES + 1));
        assert!(
            notices[2].contains("another tool has its name") && notices[4].starts_with("9 more"),
            "{notices:?}"
        );
        assert!(!notices.concat().contains(char::is_control));
    }
}
