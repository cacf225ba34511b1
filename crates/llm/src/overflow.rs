//! The context window that a server names as it refuses a request that is too long.

use crate::Refusal;

/// What stands just before the figure, in lower case. The first that is found with one wins.
const BEFORE_WINDOW: [&str; 9] = [
    "maximum context length is ",
    "\"n_ctx\":",
    "available context size (",
    "context length of only ",
    "maximum number of tokens allowed (",
    "maximum prompt length is ",
    "too large for model with ",
    " tokens > ",
    " > ",
];

/// A smaller number in such a place counts something else.
const LEAST_WINDOW: u32 = 256;

impl Refusal {
    /// In tokens.
    pub fn named_window(&self) -> Option<u32> {
        BEFORE_WINDOW.iter().find_map(|marker| {
            let digits = self
                .text_after(marker)?
                .trim_start()
                .split(|c: char| !c.is_ascii_digit() && c != ',')
                .next()?;
            digits.replace(',', "").parse().ok().filter(|&tokens| tokens >= LEAST_WINDOW)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_window_is_read_from_each_server_s_words_and_never_made_up() {
        let said = |message: &str| json!({"error": {"message": message}});
        for (body, window) in [
            (said("This model's maximum context length is 4096 tokens (2000 > 4096 - 2104)."), Some(4096)),
            (said("prompt is too long: 210000 tokens > 200000 maximum"), Some(200_000)),
            (
                said("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000"),
                Some(200_000),
            ),
            (said("Maximum context length is 32,768 tokens, and you sent more."), Some(32_768)),
            (said("The input exceeds the maximum number of tokens allowed (1048576)."), Some(1_048_576)),
            (json!({"error": {"message": "Over the context size.", "n_ctx": 8192, "n": 9}}), Some(8192)),
            (said("Your input exceeds the context window of this model."), None),
            (said("context length: 9 > 3"), None),
        ] {
            let refusal = Refusal::new(400, body.to_string().as_bytes());
            assert_eq!((refusal.is_context_overflow(), refusal.named_window()), (true, window), "{body}");
        }
    }
}
