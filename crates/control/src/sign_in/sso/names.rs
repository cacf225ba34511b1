//! A name for someone who signs in for the first time.

use rowhouse_contract::ids::{OrgId, random_bytes};
use rowhouse_store::Reader;

use crate::{Result, fields};

/// It leaves room for a number.
const STEM_CHARS: usize = 36;

/// Beyond it, the number is a random one.
const NUMBERED: u32 = 20;

/// A name that is taken gets a number. It never leads to the account that has it.
pub(super) async fn free_name(reader: &mut Reader, org: &OrgId, wish: &str) -> Result<String> {
    let stem = stem(wish);
    for number in 1..=NUMBERED {
        let name = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
        if reader.account(org, &name).await?.is_none() {
            return Ok(name);
        }
    }
    Ok(format!("{stem}-{}", hex::encode(random_bytes::<4>())))
}

/// From a user name, an email address or a full name.
fn stem(wish: &str) -> String {
    let local = wish.split('@').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(".");
    let kept = local.chars().filter(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    let kept: String = kept.skip_while(|c| !c.is_ascii_alphanumeric()).take(STEM_CHARS).collect();
    fields::name(&kept).unwrap_or_else(|_| "member".to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_wish_becomes_the_name_that_its_owner_would_expect() {
        let wishes = ["Ada.L@example.com", "Ada Lovelace", "_ada", "取消", ""];
        assert_eq!(wishes.map(stem), ["ada.l", "ada.lovelace", "ada", "member", "member"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_wish_gives_a_name(wish in "[ -~é取\\x00]{0,80}") {
            for name in [stem(&wish), stem(&wish) + "-0123abcd"] {
                prop_assert_eq!(fields::name(&name).unwrap(), name);
            }
        }
    }
}
