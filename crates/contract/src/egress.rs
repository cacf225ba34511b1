//! What a grant says of one request. The broker enforces it, and the edge goes by it when it counts a use.

use std::sync::OnceLock;

use crate::hosts::{HostPattern, Target};
use crate::paths::{PathPattern, Readings};
use crate::proto::{EgressMode, EgressRule, Fault, Grant, GrantedSecret};

/// A grant's rules, parsed. The default allows nothing.
#[derive(Default)]
pub struct Rules {
    mode: EgressMode,
    rules: Vec<Rule>,
    spent_rules: Vec<String>,
    pub openings: Vec<HostPattern>,
    pub is_confined: bool,
    secrets: Vec<(Vec<HostPattern>, GrantedSecret)>,
}

struct Rule {
    host: HostPattern,
    path: Option<PathPattern>,
    given: EgressRule,
}

/// The method and the path of a request that the broker reads. A tunnel has none.
#[derive(Clone, Debug)]
pub struct Line {
    method: String,
    path: String,
    /// Made when the first rule about paths needs them.
    readings: OnceLock<Readings>,
}

impl Line {
    /// `path` may have a query, which no rule looks at.
    pub fn new(method: &str, path: &str) -> Self {
        let path = path.split('?').next().unwrap_or_default();
        Self { method: method.to_ascii_uppercase(), path: path.to_owned(), readings: OnceLock::new() }
    }
}

#[derive(Debug, PartialEq)]
pub enum Verdict<'a> {
    /// With the reason, for the log.
    Allow(&'static str),
    /// By a rule that is good for only so many uses.
    Counted(&'a EgressRule),
    Ask,
    Closed,
    Deny(&'a EgressRule),
}

impl Rules {
    /// A rule that cannot be read may be the one that denies, so there is no going on without it.
    pub fn of(grant: &Grant) -> Result<Self, Fault> {
        let Some(egress) = &grant.egress else { return Ok(Self::default()) };
        let patterns = |texts: &[String]| texts.iter().map(|text| text.parse()).collect::<Result<_, _>>();
        let rule = |given: &EgressRule| {
            let path = (!given.path.is_empty()).then(|| given.path.parse()).transpose()?;
            Ok(Rule { host: given.host.parse()?, path, given: given.clone() })
        };
        let secret = |granted: &GrantedSecret| {
            let binding = granted.secret.as_ref().and_then(|secret| secret.binding.as_ref());
            Ok((patterns(binding.map_or(&[], |binding| &binding.hosts))?, granted.clone()))
        };
        Ok(Self {
            mode: egress.mode(),
            rules: egress.rules.iter().map(rule).collect::<Result<_, Fault>>()?,
            spent_rules: egress.spent_rules.clone(),
            openings: patterns(&egress.openings)?,
            is_confined: egress.confined,
            secrets: grant.secrets.iter().map(secret).collect::<Result<_, Fault>>()?,
        })
    }

    pub fn decide(&self, target: &Target, line: Option<&Line>) -> Verdict<'_> {
        // What passes unread could be any request: every deny rule holds for it, and no narrow allow rule.
        let denies = |rule: &&Rule| line.is_none_or(|line| rule.covers(line, PathPattern::may_match));
        let allows = |rule: &&Rule| {
            line.map_or(!rule.is_narrow(), |line| rule.covers(line, PathPattern::surely_matches))
        };
        match self.naming(target, true).find(denies) {
            Some(rule) => Verdict::Deny(&rule.given),
            None => self.allowance(target, self.naming(target, false).filter(allows)),
        }
    }

    /// The best that any request to `target` can hope for.
    pub fn at_best(&self, target: &Target) -> Verdict<'_> {
        match self.naming(target, true).find(|rule| !rule.is_narrow()) {
            Some(rule) => Verdict::Deny(&rule.given),
            None => self.allowance(target, self.naming(target, false)),
        }
    }

    /// Whether a counted rule still stands behind the uses that it gave, even if it has no more to give.
    pub fn stands_by(&self, rule_id: &str) -> bool {
        self.rules.iter().map(|rule| &rule.given.id).chain(&self.spent_rules).any(|id| id == rule_id)
    }

    /// Whether the broker has to read what goes to `target`.
    pub fn inspects(&self, target: &Target) -> bool {
        self.has_narrow_rules(target) || self.secrets_for(target).next().is_some()
    }

    fn has_narrow_rules(&self, target: &Target) -> bool {
        self.rules.iter().any(|rule| rule.is_narrow() && rule.host.matches(target))
    }

    pub fn secrets_for(&self, target: &Target) -> impl Iterator<Item = &GrantedSecret> {
        let is_bound = |hosts: &[HostPattern]| hosts.iter().any(|host| host.matches(target));
        self.secrets.iter().filter(move |(hosts, _)| is_bound(hosts)).map(|(_, secret)| secret)
    }

    fn naming<'a>(&'a self, target: &Target, deny: bool) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().filter(move |rule| rule.given.deny == deny && rule.host.matches(target))
    }

    fn allowance<'a>(&self, target: &Target, allowing: impl Iterator<Item = &'a Rule>) -> Verdict<'a> {
        if !self.is_confined && self.openings.iter().any(|opening| opening.matches(target)) {
            return Verdict::Allow("opened by the operator");
        }
        match (allowing.min_by_key(|rule| rule.given.counted), self.mode) {
            (Some(rule), _) if !rule.given.counted => Verdict::Allow("rule"),
            (_, EgressMode::Open) => Verdict::Allow("open mode"),
            (Some(rule), _) => Verdict::Counted(&rule.given),
            (None, EgressMode::Ask) => Verdict::Ask,
            (None, EgressMode::Closed) => Verdict::Closed,
        }
    }
}

impl Rule {
    fn is_narrow(&self) -> bool {
        self.path.is_some() || !self.given.methods.is_empty()
    }

    fn covers(&self, line: &Line, matches: fn(&PathPattern, &Readings) -> bool) -> bool {
        let is_method =
            |method: &String| *method == line.method || (method == "GET" && line.method == "HEAD");
        (self.given.methods.is_empty() || self.given.methods.iter().any(is_method))
            && self.path.as_ref().is_none_or(|pattern| {
                matches(pattern, line.readings.get_or_init(|| Readings::of(&line.path)))
            })
    }
}

#[cfg(test)]
mod tests {
    use crate::proto::Egress;

    use super::*;

    /// Each rule is `allow|count|deny HOST [METHOD] [PATH]`.
    fn rules(mode: EgressMode, rules: &[&str]) -> Result<Rules, Fault> {
        let rule = |text: &&str| {
            let words: Vec<&str> = text.split(' ').collect();
            let (paths, methods): (Vec<&str>, _) = words[2..].iter().partition(|word| word.starts_with('/'));
            EgressRule {
                deny: words[0] == "deny",
                counted: words[0] == "count",
                host: words[1].to_owned(),
                methods: methods.into_iter().map(String::from).collect(),
                path: paths.concat(),
                ..EgressRule::default()
            }
        };
        let egress = Egress {
            mode: mode.into(),
            rules: rules.iter().map(rule).collect(),
            openings: vec!["nas".into()],
            ..Egress::default()
        };
        Rules::of(&Grant { egress: Some(egress), ..Grant::default() })
    }

    /// `request` is `HOST` for a tunnel, or `HOST METHOD PATH`.
    fn decide(rules: &Rules, request: &str) -> String {
        let words: Vec<&str> = request.split(' ').collect();
        let line = words.get(2).map(|path| Line::new(words[1], path));
        let verdict =
            format!("{:?}", rules.decide(&Target::parse(words[0], Some(443)).unwrap(), line.as_ref()));
        verdict.split('(').next().unwrap().to_owned()
    }

    #[test]
    fn deny_wins_and_the_mode_decides_the_rest() {
        let listed = ["allow *.a.test", "deny bad.a.test", "allow b.test:443", "count c.test", "deny nas:22"];
        for (request, closed, ask, open) in [
            ("www.a.test", "Allow", "Allow", "Allow"),
            ("BAD.a.test.", "Deny", "Deny", "Deny"),
            ("b.test:22", "Closed", "Ask", "Allow"),
            ("c.test", "Counted", "Counted", "Allow"),
            ("nas", "Allow", "Allow", "Allow"),
            ("nas:22", "Deny", "Deny", "Deny"),
        ] {
            for (mode, verdict) in
                [(EgressMode::Closed, closed), (EgressMode::Ask, ask), (EgressMode::Open, open)]
            {
                assert_eq!(decide(&rules(mode, &listed).unwrap(), request), verdict, "{request} {mode:?}");
            }
        }
    }

    #[test]
    fn what_passes_unread_gets_no_narrow_allowance_and_every_denial() {
        let listed = ["allow a.test GET /docs", "allow b.test", "deny b.test DELETE", "deny b.test /admin"];
        let rules = rules(EgressMode::Closed, &listed).unwrap();
        for (request, verdict) in [
            ("a.test GET /docs/x", "Allow"),
            ("a.test HEAD /docs", "Allow"),
            ("a.test POST /docs", "Closed"),
            ("a.test GET /docs/../keys", "Closed"),
            ("a.test", "Closed"),
            ("b.test POST /x", "Allow"),
            ("b.test delete /x", "Deny"),
            ("b.test GET /x/..%2fadmin", "Deny"),
            ("b.test", "Deny"),
        ] {
            assert_eq!(decide(&rules, request), verdict, "{request}");
        }
    }

    #[test]
    fn an_unreadable_rule_spoils_the_grant_and_an_empty_grant_allows_nothing() {
        assert!(rules(EgressMode::Open, &["deny a..test"]).is_err());
        assert_eq!(decide(&Rules::of(&Grant::default()).unwrap(), "a.test"), "Closed");
    }
}
