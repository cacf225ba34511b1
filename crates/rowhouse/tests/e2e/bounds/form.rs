//! A request whose fields are pushed to their bounds, one at a time.

use super::*;

pub(super) struct Form<'a> {
    client: &'a Client,
    line: &'a str,
    /// A body that is taken. Each `#` in it becomes a number that no earlier request had.
    usual: Value,
    serial: Cell<usize>,
}

impl<'a> Form<'a> {
    pub(super) fn new(client: &'a Client, line: &'a str, usual: Value) -> Self {
        Self { client, line, usual, serial: Cell::new(0) }
    }

    /// A line of text. Its letters have two bytes each, which must not count.
    pub(super) async fn characters(&self, field: &str, bound: usize) {
        let words = format!("{bound} characters");
        self.up_to(bound, 422, &words, |count| json!({ field: "é".repeat(count) })).await;
    }

    pub(super) async fn bytes(&self, field: &str, bound: usize, status: u16, words: &str) {
        self.up_to(bound, status, words, |count| json!({ field: letters(count) })).await;
    }

    pub(super) async fn range(&self, field: &str, least: i64, most: i64) {
        let words = format!("from {least} to {most}");
        // A negative number is no value of such a field at all.
        if least > 0 {
            self.border(json!({ field: least }), json!({ field: least - 1 }), 422, &words).await;
        }
        self.border(json!({ field: most }), json!({ field: most + 1 }), 422, &words).await;
    }

    /// `fields` gives those that differ from the usual ones, for an amount.
    pub(super) async fn up_to(
        &self,
        bound: usize,
        status: u16,
        words: &str,
        fields: impl Fn(usize) -> Value,
    ) {
        self.border(fields(bound), fields(bound + 1), status, words).await;
    }

    /// What is `past` is refused and changes nothing, and what is `within` is taken.
    pub(super) async fn border(&self, within: Value, past: Value, status: u16, words: &str) {
        attempt(async {
            let before = self.stored().await;
            refused(self.send(past).await, status, words);
            assert_eq!(self.stored().await, before, "{}: the refusal of “{words}” changed it", self.line);
            let taken = self.send(within).await;
            assert!(taken.status < 300, "{}, at “{words}”: {:.300}", self.line, taken.body.to_string());
        })
        .await;
    }

    async fn send(&self, fields: Value) -> Answer {
        let serial = self.serial.replace(self.serial.get() + 1).to_string();
        let mut body: Value = serde_json::from_str(&self.usual.to_string().replace('#', &serial)).unwrap();
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        ask(self.client, self.line, body).await
    }

    /// What can be read back at the same path. What is added to a list may be at work, so only its length counts.
    async fn stored(&self) -> Value {
        let (method, path) = self.line.split_once(' ').unwrap();
        let shown = Answer::to(request(self.client, &format!("GET {path}"))).await.body;
        if method == "POST" { json!(shown["items"].as_array().map(Vec::len)) } else { shown }
    }
}
