//! A page as lines of text, in which whatever can be used has a reference: `<e7 button "Send">`.

use std::collections::HashMap;

use rowhouse_contract::text;
use serde_json::Value;

use super::tree::{Node, Trees};

/// What lies deeper is left out.
const DEPTH: usize = 400;

const NAME_BYTES: usize = 300;
const VALUE_BYTES: usize = 1000;
const LINK_BYTES: usize = 120;
const MOST_OPTIONS: usize = 25;

/// What these hold is indented beneath them.
const REGIONS: &str =
    "alert alertdialog banner complementary contentinfo dialog form main navigation search table";
const NAMED_REGIONS: &str = "figure group radiogroup region tabpanel";

/// These have references even if the keyboard cannot reach them.
const CONTROLS: &str = "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio \
                        searchbox slider spinbutton switch tab textbox treeitem";

/// Chromium's own roles, for fields that take one value and whose parts are of no use.
const PICKERS: [(&str, &str); 4] =
    [("ColorWell", "color"), ("Date", "date"), ("DateTime", "datetime"), ("InputTime", "time")];

/// These do not end a line.
const INLINE: &str = "Abbr code deletion emphasis insertion mark strong subscript superscript time";

const STATES: [&str; 8] =
    ["checked", "pressed", "selected", "expanded", "required", "invalid", "readonly", "disabled"];

#[derive(Default)]
pub(super) struct Outline {
    pub(super) lines: Vec<String>,
    /// The number in each reference, by Chromium's id of the element.
    pub(super) references: HashMap<u64, u64>,
    /// The elements that have a name, and then the pieces of text.
    pub(super) controls: Vec<(String, u64)>,
    pub(super) texts: Vec<(String, u64)>,
}

struct Writer<'a, F> {
    trees: &'a Trees,
    /// Links to it are given by their paths.
    origin: &'a str,
    number: F,
    outline: Outline,
    line: String,
    /// Of a heading or an item. It goes before their first line, which may be in a block of its own.
    marker: String,
    indent: usize,
}

/// Where the writer is in a tree.
#[derive(Clone, Copy)]
struct Place<'a> {
    nodes: &'a HashMap<&'a str, &'a Node>,
    depth: usize,
    /// The name and value of the control around it, which need not be said twice.
    said: &'a str,
    is_in_row: bool,
}

/// `number` gives the reference of an element.
pub(super) fn write(trees: &Trees, origin: &str, number: impl FnMut(u64) -> u64) -> Outline {
    let mut writer = Writer {
        trees,
        origin,
        number,
        outline: Outline::default(),
        line: String::new(),
        marker: String::new(),
        indent: 0,
    };
    writer.document(None, 0);
    writer.end_line();
    writer.outline
}

pub(super) fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

impl<F: FnMut(u64) -> u64> Writer<'_, F> {
    fn document(&mut self, holder: Option<u64>, depth: usize) {
        let trees = self.trees;
        let Some(tree) = trees.get(&holder) else { return };
        let nodes = tree.nodes.iter().map(|node| (node.node_id.as_str(), node)).collect();
        if let Some(root) = tree.nodes.first() {
            self.children(root, Place { nodes: &nodes, depth, said: "", is_in_row: false });
        }
    }

    fn children(&mut self, node: &Node, place: Place<'_>) {
        for child in children(node, place).filter(|_| place.depth < DEPTH) {
            self.node(child, Place { depth: place.depth + 1, ..place });
        }
    }

    fn node(&mut self, node: &Node, place: Place<'_>) {
        let name = node.name();
        match node.role() {
            role if node.ignored || is_one_of(INLINE, role) => self.children(node, place),
            "ListMarker" if !place.is_in_row => name.clone_into(&mut self.marker),
            "StaticText" if place.said.contains(name.trim()) && !place.said.is_empty() => {}
            "StaticText" => {
                self.line.push_str(name);
                self.outline.texts.extend(node.element.map(|element| (name.trim().to_owned(), element)));
            }
            "LineBreak" => self.end_block(place),
            "image" if name.trim().is_empty() || place.said.contains(name.trim()) => {}
            role @ ("heading" | "listitem") if !place.is_in_row => {
                self.end_line();
                if role == "heading" {
                    self.marker += &"#".repeat(node.property("level").parse::<usize>().unwrap_or(2).min(6));
                    self.marker.push(' ');
                }
                self.children(node, place);
                self.end_line();
                self.marker.clear();
            }
            "row" => {
                self.end_line();
                for cell in children(node, place).filter(|_| place.depth < DEPTH) {
                    self.line.push_str("| ");
                    self.node(cell, Place { depth: place.depth + 1, is_in_row: true, ..place });
                }
                self.end_line();
            }
            role if role.starts_with("Iframe") => self.region("frame", name, |writer| {
                node.element.into_iter().for_each(|holder| writer.document(Some(holder), place.depth + 1));
            }),
            role if is_one_of(REGIONS, role) || is_one_of(NAMED_REGIONS, role) && !name.is_empty() => {
                self.region(role, name, |writer| writer.children(node, Place { is_in_row: false, ..place }));
            }
            "link" | "image" => self.control(node, place),
            role if is_one_of(CONTROLS, role) || node.is("focusable") => {
                // A label is nearly always the field's name too.
                if self.line.trim() == name.trim() {
                    self.line.clear();
                }
                self.end_block(place);
                self.control(node, place);
                self.end_block(place);
            }
            _ => {
                self.end_block(place);
                self.children(node, place);
                self.end_block(place);
            }
        }
    }

    fn region(&mut self, role: &str, name: &str, content: impl FnOnce(&mut Self)) {
        self.end_line();
        self.line = format!("{}:", [role, &named(name)].concat());
        self.end_line();
        self.indent += 1;
        content(self);
        self.end_line();
        self.indent -= 1;
    }

    fn control(&mut self, node: &Node, place: Place<'_>) {
        let Some(element) = node.element else { return };
        let (name, value, number) = (node.name().trim(), node.value(), (self.number)(element));
        if self.line.is_empty() && self.outline.lines.last().is_some_and(|label| label.trim() == name) {
            self.outline.lines.pop();
        }
        self.outline.references.insert(element, number);
        self.outline.controls.push((name.to_owned(), element));

        let picker = PICKERS.into_iter().find(|(role, _)| *role == node.role()).map(|(_, word)| word);
        let role = picker.unwrap_or(match node.role() {
            "generic" if node.is("editable") => "textbox",
            "DisclosureTriangle" => "button",
            role => role,
        });
        self.line += &format!("<e{number} {role}{}", named(name));
        if !value.is_empty() {
            self.line += &format!(" = {}", quote(text::head(&value, VALUE_BYTES)));
        }
        for state in STATES.into_iter().filter(|state| node.is(state)) {
            self.line.extend([if node.property(state) == "mixed" { " partly " } else { " " }, state]);
        }
        let url = node.property("url");
        let url = url.strip_prefix(self.origin).filter(|path| path.starts_with('/')).unwrap_or(&url);
        if role == "link" && (1..=LINK_BYTES).contains(&url.len()) {
            self.line.extend([" ", url]);
        }
        let menu = children(node, place).find(|child| child.role() == "MenuListPopup");
        self.line.extend(menu.map(|menu| options(menu, place)));
        self.line.push('>');
        if picker.is_none() && menu.is_none() && node.property("editable") != "plaintext" {
            self.children(node, Place { said: &format!("{name} {value}"), ..place });
        }
    }

    /// A table's row stays on one line.
    fn end_block(&mut self, place: Place<'_>) {
        if !place.is_in_row {
            self.end_line();
        } else if !self.line.ends_with(' ') {
            self.line.push(' ');
        }
    }

    fn end_line(&mut self) {
        let indent = "  ".repeat(self.indent);
        // Later lines are of preformatted text, and keep their own indentation.
        for line in self.line.trim().lines().map(str::trim_end).filter(|line| !line.is_empty()) {
            self.outline.lines.push(format!("{indent}{}{line}", std::mem::take(&mut self.marker)));
        }
        self.line.clear();
    }
}

fn children<'a>(node: &'a Node, place: Place<'a>) -> impl Iterator<Item = &'a Node> {
    node.child_ids.iter().filter_map(move |id| place.nodes.get(id.as_str()).copied())
}

/// Of a drop-down list, in whose groups they may be.
fn options(menu: &Node, place: Place<'_>) -> String {
    let (mut names, mut unread) = (Vec::new(), vec![menu]);
    while let Some(node) = unread.pop() {
        match node.role() {
            "option" | "MenuListOption" => names.push(named(node.name())),
            _ => unread.extend(children(node, place).collect::<Vec<_>>().into_iter().rev()),
        }
    }
    let more = names.len().saturating_sub(MOST_OPTIONS);
    names.truncate(MOST_OPTIONS);
    names.extend((more > 0).then(|| format!(" and {more} more")));
    format!(" options:{}", names.concat())
}

/// In quotes after a space, unless it is empty.
pub(super) fn named(name: &str) -> String {
    match name.trim() {
        "" => String::new(),
        name => format!(" {}", quote(text::head(name, NAME_BYTES))),
    }
}

fn is_one_of(roles: &str, role: &str) -> bool {
    roles.split(' ').any(|listed| listed == role)
}
