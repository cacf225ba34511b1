//! A page's accessibility tree, as Chromium gives it to screen readers.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::page::Page;
use super::trouble::{Outcome, Trouble};

/// Further frames are shown as empty.
const MOST_FRAMES: usize = 32;

/// One document. Its root comes first.
#[derive(Deserialize)]
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
}

/// The main document, and the others by the element that holds each.
pub(super) type Trees = HashMap<Option<u64>, Tree>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Node {
    pub(super) node_id: String,
    pub(super) child_ids: Vec<String>,
    pub(super) ignored: bool,
    #[serde(rename = "backendDOMNodeId")]
    pub(super) element: Option<u64>,
    role: Wrapped,
    name: Wrapped,
    value: Wrapped,
    properties: Vec<Property>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wrapped {
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Wrapped,
}

impl Node {
    pub(super) fn role(&self) -> &str {
        self.role.value.as_str().unwrap_or_default()
    }

    pub(super) fn name(&self) -> &str {
        self.name.value.as_str().unwrap_or_default()
    }

    pub(super) fn value(&self) -> String {
        self.value.text()
    }

    /// Empty if it has none.
    pub(super) fn property(&self, name: &str) -> String {
        self.properties.iter().find(|it| it.name == name).map(|it| it.value.text()).unwrap_or_default()
    }

    pub(super) fn is(&self, property: &str) -> bool {
        !matches!(self.property(property).as_str(), "" | "false")
    }
}

impl Wrapped {
    fn text(&self) -> String {
        match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

/// With the frames that can be seen.
pub(super) async fn read(page: &Page<'_>) -> Outcome<Trees> {
    let (mut trees, mut holders) = (Trees::new(), vec![None]);
    while trees.len() <= MOST_FRAMES
        && let Some(holder) = holders.pop()
    {
        let tree = match read_one(page, holder).await {
            // Frames come and go, and one that is of no use must not cost the page.
            Err(Trouble::Refused(_) | Trouble::TooLarge) if holder.is_some() => continue,
            tree => tree?,
        };
        let frames = tree.nodes.iter().rev().filter(|node| node.role().starts_with("Iframe"));
        holders.extend(frames.filter_map(|node| node.element).map(Some));
        trees.insert(holder, tree);
    }
    Ok(trees)
}

async fn read_one(page: &Page<'_>, holder: Option<u64>) -> Outcome<Tree> {
    let mut frame = json!({});
    if let Some(holder) = holder {
        let described = page.ask("DOM.describeNode", json!({ "backendNodeId": holder })).await?;
        let id = described["node"].get("frameId").ok_or_else(|| Trouble::Refused("no frame".to_owned()))?;
        frame["frameId"] = id.clone();
    }
    page.ask_for("Accessibility.getFullAXTree", frame).await
}
