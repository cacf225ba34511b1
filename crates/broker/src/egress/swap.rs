//! Puts secrets in the place of their placeholders: in the one header or query parameter that each
//! declares, and nowhere else. A body is never read, as what is written there tends to be published.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use http::Uri;
use http::header::{Entry, HeaderValue};
use http::request::Parts;
use percent_encoding::utf8_percent_encode;
use rowhouse_contract::proto::secret_binding::Place;
use rowhouse_contract::proto::{GrantedSecret, SecretBinding};
use zeroize::Zeroizing;

use super::refusal::Refusal;
use crate::scrub::{IN_URL, Replacement, spellings};
use crate::secrets;
use crate::vault::Vault;

/// A Basic login with a placeholder in it. Each is one more text to scrub.
const LOGIN_BYTES: usize = 1024;

/// A shorter part of a secret is not scrubbed, as a box could find it by having its guesses echoed.
const SHORTEST_PART: usize = 12;

/// A secret that is bound to the request's host, unsealed. It lives for one request.
pub(super) struct Bound<'a> {
    pub(super) granted: &'a GrantedSecret,
    pub(super) binding: &'a SecretBinding,
    pub(super) value: Zeroizing<String>,
}

pub(super) struct Swapped<'a> {
    pub(super) used: Vec<&'a Bound<'a>>,
    /// What to take out of the reply. It has the unused secrets too: a server may tell of an earlier request.
    pub(super) replacements: Vec<Replacement>,
}

impl<'a> Bound<'a> {
    /// That a secret opens is what proves its hosts and its place to be the ones that it was sealed for.
    pub(super) fn open_all(
        vault: &Vault,
        granted: impl Iterator<Item = &'a GrantedSecret>,
    ) -> Result<Vec<Self>, Refusal> {
        let open = |granted: &'a GrantedSecret| {
            let opened = secrets::open(vault, granted.secret.as_ref());
            let (binding, value) =
                opened.map_err(|fault| Refusal::forbidden("secret cannot be unsealed", fault))?;
            Ok(Self { granted, binding, value })
        };
        granted.map(open).collect()
    }

    pub(super) fn name(&self) -> &str {
        &self.binding.name
    }

    /// Only the first placeholder is swapped, so that a request cannot grow by much.
    fn put_in(&self, text: &str, value: &str) -> Option<String> {
        let placeholder = Some(&self.granted.placeholder).filter(|placeholder| !placeholder.is_empty())?;
        text.split_once(placeholder).map(|(before, after)| [before, value, after].concat())
    }

    fn swap_header(&self, name: &str, request: &mut Parts, sent: &mut Vec<Replacement>) -> Option<()> {
        let Ok(Entry::Occupied(mut header)) = request.headers.try_entry(name) else { return None };
        let text = header.get().to_str().ok()?;
        let swapped = self.put_in(text, &self.value).or_else(|| {
            let (scheme, digits) =
                text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
            let login = STANDARD_PAD_INDIFFERENT
                .decode(digits.trim())
                .ok()
                .filter(|login| login.len() <= LOGIN_BYTES)?;
            let swapped = STANDARD.encode(self.put_in(str::from_utf8(&login).ok()?, &self.value)?);
            sent.push((swapped.clone(), digits.trim().to_owned()));
            Some(format!("{scheme} {swapped}"))
        })?;
        let mut value = HeaderValue::try_from(swapped).ok()?;
        value.set_sensitive(true);
        *header.get_mut() = value;
        Some(())
    }

    fn swap_parameter(&self, name: &str, request: &mut Parts) -> Option<()> {
        let mut pairs: Vec<String> = request.uri.query()?.split('&').map(String::from).collect();
        let pair = pairs.iter_mut().find(|pair| pair.split_once('=').is_some_and(|(key, _)| key == name))?;
        // Some servers take `;` for `&`, which would put the secret in another parameter.
        let alone = Some(&*pair).filter(|pair| !pair.contains(';'))?;
        *pair = self.put_in(alone, &utf8_percent_encode(&self.value, IN_URL).to_string())?;
        let path = format!("{}?{}", request.uri.path(), pairs.join("&"));
        request.uri = Uri::builder().path_and_query(path).build().ok()?;
        Some(())
    }
}

pub(super) fn swap<'a>(bound: &'a [Bound<'a>], tls: bool, request: &mut Parts) -> Swapped<'a> {
    let (mut used, mut replacements) = (Vec::new(), Vec::new());
    for secret in bound {
        // Of `Token abc` or `user:password`, a server may quote the last part alone.
        let last_part = secret.value.rsplit_once([' ', ':']).map(|(_, last)| last);
        for text in last_part.filter(|last| last.len() >= SHORTEST_PART).into_iter().chain([&**secret.value])
        {
            replacements.extend(spellings(text, &secret.granted.placeholder));
        }
        let swapped = match &secret.binding.place {
            _ if !tls && !secret.binding.plain_http => None,
            Some(Place::Header(name)) => secret.swap_header(name, request, &mut replacements),
            Some(Place::Query(name)) => secret.swap_parameter(name, request),
            None => None,
        };
        used.extend(swapped.map(|()| secret));
    }
    Swapped { used, replacements }
}

#[cfg(test)]
mod tests {
    use http::Request;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VALUE: &str = "s3cret/+ &=";

    /// The path and the `authorization` and `x-other` headers, as they are sent on.
    fn sent(place: Place, tls: bool, path: &str, header: &str) -> [String; 3] {
        let granted = GrantedSecret { placeholder: "PH".to_owned(), ..GrantedSecret::default() };
        let binding = SecretBinding { place: Some(place), ..SecretBinding::default() };
        let bound = [Bound { granted: &granted, binding: &binding, value: VALUE.to_owned().into() }];
        let request = Request::get(path).header("authorization", header).header("x-other", header);
        let (mut request, ()) = request.body(()).unwrap().into_parts();
        swap(&bound, tls, &mut request);
        let header = |name| request.headers[name].to_str().unwrap().to_owned();
        [request.uri.to_string(), header("authorization"), header("x-other")]
    }

    #[test]
    fn a_secret_goes_only_where_it_declares_and_only_over_tls() {
        let (header, query) = (|| Place::Header("authorization".into()), || Place::Query("key".into()));
        let path = "/PH?q=PH&key=PH&key=PH";
        assert_eq!(sent(header(), true, path, "token PH PH"), [path, "token s3cret/+ &= PH", "token PH PH"]);
        assert_eq!(
            sent(query(), true, path, "PH"),
            ["/PH?q=PH&key=s3cret%2F%2B%20%26%3D&key=PH", "PH", "PH"]
        );
        assert_eq!(sent(query(), true, "/?key=x;q=PH", "")[0], "/?key=x;q=PH");
        for place in [header(), query()] {
            assert_eq!(sent(place, false, path, "PH"), [path, "PH", "PH"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_basic_login_is_decoded_swapped_and_encoded(login in "[a-zü]{0,9}:PH|PH:[a-z]{0,9}") {
            let header = format!("basic {}", STANDARD.encode(&login));
            prop_assume!(!header.contains("PH"));
            let [_, swapped, other] = sent(Place::Header("authorization".into()), true, "/", &header);
            prop_assert_eq!(swapped, format!("basic {}", STANDARD.encode(login.replace("PH", VALUE))));
            prop_assert_eq!(other, header);
        }
    }
}
