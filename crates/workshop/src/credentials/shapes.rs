//! What credentials look like, and where each kind is sent.

use std::sync::OnceLock;

use regex::Regex;

pub(super) struct Shape {
    pub(super) kind: &'static str,
    /// Every match holds one of these, so an ordinary message has no pattern compiled.
    markers: &'static [&'static str],
    /// Its first group is the credential.
    pattern: &'static str,
    pub(super) usage: Usage,
    compiled: OnceLock<Regex>,
}

#[derive(Clone, Copy)]
pub(super) enum Usage {
    /// A secret's name, its header, and its hosts.
    At(&'static str, &'static str, &'static [&'static str]),
    /// A secret's name, and its preset.
    Git(&'static str, &'static str),
    /// A secret's name. Only the message can say where it goes.
    Anywhere(&'static str),
    /// The password in a URL, which is followed by its host.
    Login,
    /// Why the broker could not send it for a box.
    Never(&'static str),
}

impl Shape {
    const fn new(
        kind: &'static str,
        markers: &'static [&'static str],
        pattern: &'static str,
        usage: Usage,
    ) -> Self {
        Self { kind, markers, pattern, usage, compiled: OnceLock::new() }
    }

    /// `None` if it cannot match in `text`.
    pub(super) fn pattern_for(&self, text: &str) -> Option<&Regex> {
        // Without Unicode, `\b` and `\w` are those of ASCII, so a token is found in text without spaces too.
        let compile = || Regex::new(&format!("(?-u){}", self.pattern)).expect("each pattern has a test");
        self.markers.iter().any(|marker| text.contains(marker)).then(|| self.compiled.get_or_init(compile))
    }
}

const AUTH: &str = "authorization";
const A_FILE: &str = "A secret is sent in a header or a query, and a key file is neither.";
const IN_THE_PATH: &str = "A secret is sent in a header or a query, and this belongs in the path of a URL.";
const SIGNS: &str = "AWS wants each request signed with its key, and a secret is only ever sent.";

/// Where two overlap, the earlier counts.
#[rustfmt::skip]
pub(super) static SHAPES: [Shape; 26] = {
    use Usage::{Anywhere, At, Git, Login, Never};
    [
        Shape::new("a private key", &["PRIVATE KEY"],
            concat!(
                r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s>]|\\[rn]|[A-Z][A-Za-z-]+: [ -~]{0,80}\r?\n)*",
                r"[A-Za-z0-9+/]{40}",
                r"(?:[A-Za-z0-9+/=\s>\\]*-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----|[A-Za-z0-9+/=]*(?:\s+[A-Za-z0-9+/=]{40,})*))",
            ),
            Never(A_FILE)),
        Shape::new("a private key", &["AGE-SECRET-KEY-1"], r"\b(AGE-SECRET-KEY-1[A-Z0-9]{58})", Never(A_FILE)),
        Shape::new("a Rowhouse token", &["rh_", "rhmcp_", "rhrefresh_"], r"\b(rh(?:mcp|refresh)?_[\w-]{43,})",
            Never("No box can reach Rowhouse's own API.")),
        Shape::new("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
            r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})", Git("GITHUB_TOKEN", "github")),
        Shape::new("a GitLab token", &["glpat-"], r"\b(glpat-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?)",
            Git("GITLAB_TOKEN", "gitlab")),
        // Harnesses are given the usual names of these two variables for the gateway.
        Shape::new("an Anthropic key", &["sk-ant-"], r"\b(sk-ant-[\w-]{24,})",
            At("ANTHROPIC_KEY", "x-api-key", &["api.anthropic.com"])),
        Shape::new("an OpenAI key", &["sk-"], r"\b(sk-(?:proj|svcacct|admin)-[\w-]{24,})",
            At("OPENAI_KEY", AUTH, &["api.openai.com"])),
        Shape::new("an OpenRouter key", &["sk-or-"], r"\b(sk-or-v1-[0-9a-f]{32,})",
            At("OPENROUTER_KEY", AUTH, &["openrouter.ai"])),
        Shape::new("an API key", &["sk-"], r"\b(sk-[\w-]{24,})", Anywhere("API_KEY")),
        Shape::new("a Google API key", &["AIza"], r"\b(AIza[\w-]{35,})",
            At("GOOGLE_KEY", "x-goog-api-key", &["*.googleapis.com"])),
        Shape::new("a Hugging Face token", &["hf_"], r"\b(hf_[A-Za-z0-9]{34,})", At("HF_TOKEN", AUTH, &["huggingface.co"])),
        Shape::new("a Slack token", &["xox", "xapp-"], r"\b((?:xox[abprs]|xapp)-[0-9]+-[A-Za-z0-9-]{16,})",
            At("SLACK_TOKEN", AUTH, &["slack.com"])),
        Shape::new("a Slack webhook", &["hooks.slack.com"],
            r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/([A-Za-z0-9]{20,})", Never(IN_THE_PATH)),
        Shape::new("a Stripe key", &["k_live_", "k_test_"], r"\b([rs]k_(?:live|test)_[A-Za-z0-9]{20,})",
            At("STRIPE_KEY", AUTH, &["api.stripe.com"])),
        Shape::new("an npm token", &["npm_"], r"\b(npm_[A-Za-z0-9]{36,})", At("NPM_TOKEN", AUTH, &["registry.npmjs.org"])),
        Shape::new("a PyPI token", &["pypi-AgE"], r"\b(pypi-AgE[\w-]{50,})", At("PYPI_TOKEN", AUTH, &["upload.pypi.org"])),
        Shape::new("a Linear key", &["lin_api_"], r"\b(lin_api_[A-Za-z0-9]{32,})", At("LINEAR_KEY", AUTH, &["api.linear.app"])),
        Shape::new("a Notion token", &["ntn_"], r"\b(ntn_[A-Za-z0-9]{40,})", At("NOTION_TOKEN", AUTH, &["api.notion.com"])),
        Shape::new("a SendGrid key", &["SG."], r"\b(SG\.[\w-]{22}\.[\w-]{43,})", At("SENDGRID_KEY", AUTH, &["api.sendgrid.com"])),
        Shape::new("an Atlassian token", &["ATATT3"], r"\b(ATATT3[\w=-]{100,})", Anywhere("ATLASSIAN_TOKEN")),
        Shape::new("an AWS key's id", &["AKIA", "ASIA"], r"\b(A[KS]IA[A-Z0-9]{16})\b", Never(SIGNS)),
        Shape::new("an AWS key", &["ccess_key", "CCESS_KEY", "ccessKey"],
            r#"(?i:secret_?access_?key)["' ]*[=:]["' ]*([A-Za-z0-9+/]{40,})"#, Never(SIGNS)),
        Shape::new("a Telegram bot's token", &[":AA"], r"(?:\b|bot)([0-9]{8,12}:AA[\w-]{33,})", Never(IN_THE_PATH)),
        Shape::new("a JSON Web Token", &["eyJ"], r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})", Anywhere("API_TOKEN")),
        Shape::new("a bearer token", &["earer "], r"\b[Bb]earer +([\w.~+/-]{20,}[\w~+/=-]=*)", Anywhere("API_TOKEN")),
        Shape::new("a password in a URL", &["@"], r"\b[a-z][a-z0-9+]{1,20}://[\w.%+-]{0,200}:([!$-+\-.0-9;=A-Z^_a-z~]{4,200})@[\w\[]",
            Login),
    ]
};
