//! Rust identifiers for any text that a schema may hold.

use heck::{ToPascalCase, ToSnakeCase};

use super::model::Struct;

/// Fields that every struct may have.
const OWN_FIELDS: [&str; 2] = ["extra", "entries"];

/// Its fields' names, and then those of its maps.
pub(super) fn of_struct(structure: &Struct) -> Vec<String> {
    let keys: Vec<_> = structure.fields.iter().map(|field| &*field.key).collect();
    let maps = structure.entries.iter().map(|_| "entries").chain(["extra"]);
    let mut names = fields(&keys);
    names.extend(maps.map(String::from));
    names
}

pub(super) fn fields(keys: &[&str]) -> Vec<String> {
    distinct(keys, |key| {
        let name = ascii(key).to_snake_case();
        match name.chars().next() {
            None => "unnamed".to_owned(),
            Some('0'..='9') => format!("x_{name}"),
            _ if OWN_FIELDS.contains(&&*name)
                || name == "gen"
                || syn::parse_str::<syn::Ident>(&name).is_err() =>
            {
                name + "_"
            }
            _ => name,
        }
    })
}

pub(super) fn setter(field: &str) -> String {
    let bare = field.trim_end_matches('_');
    format!(
        "with_{}",
        if OWN_FIELDS.contains(&bare) || bare == "entry" {
            format!("{bare}_")
        } else {
            bare.to_owned()
        }
    )
}

/// `Other` is for the values that an enum does not list.
pub(super) fn enum_variants(texts: &[&str]) -> Vec<String> {
    distinct(texts, |text| match variant(text) {
        name if name == "Other" => "OtherValue".to_owned(),
        name => name,
    })
}

/// Capitals inside a word stay, so `clickTag` and `clickTAG` differ. So do `4.2` and `42`.
pub(super) fn variant(text: &str) -> String {
    let mut name = String::new();
    for word in ascii(text)
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            name += match name.chars().last() {
                None => "V",
                Some('0'..='9') => "_",
                _ => "",
            };
        }
        let is_shouted = !word.contains(|c: char| c.is_ascii_lowercase());
        name += &word[..1].to_uppercase();
        name += &if is_shouted {
            word[1..].to_lowercase()
        } else {
            word[1..].to_owned()
        };
    }
    match &*name {
        "" if text.is_empty() => "Empty".to_owned(),
        "" => variant(&spelt_out(text)),
        "Self" => "SelfValue".to_owned(),
        _ => name,
    }
}

/// A part of a type's name.
pub(super) fn word(text: &str) -> String {
    ascii(text).to_pascal_case()
}

/// A word that depends only on `text`, for when nothing else tells two names apart.
pub(super) fn tie_breaker(text: &str) -> String {
    let hash = text.bytes().fold(0xCBF2_9CE4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3)
    });
    hash.to_be_bytes()
        .iter()
        .map(|byte| char::from(b'a' + byte % 26))
        .collect()
}

/// Texts that would share a name have their odd characters spelt out. A plain one keeps the name.
fn distinct(texts: &[&str], name: impl Fn(&str) -> String) -> Vec<String> {
    let mut names: Vec<_> = texts.iter().map(|text| name(text)).collect();
    for respell in [spelt_out, |text: &str| {
        format!("{text} {}", tie_breaker(text))
    }] {
        let clashes = |own: &String| names.iter().filter(|other| *other == own).count() > 1;
        names = texts
            .iter()
            .zip(&names)
            .map(|(text, own)| {
                if clashes(own) {
                    name(&respell(text))
                } else {
                    own.clone()
                }
            })
            .collect();
    }
    names
}

fn spelt_out(text: &str) -> String {
    let spell = |character: char| match character {
        '$' => " dollar ".to_owned(),
        '*' => " star ".to_owned(),
        '+' => " plus ".to_owned(),
        '-' => " dash ".to_owned(),
        '.' => " dot ".to_owned(),
        '_' if text.contains(char::is_alphanumeric) => "_".to_owned(),
        _ if character.is_ascii_alphanumeric() => character.to_string(),
        _ => format!(" u{:x} ", u32::from(character)),
    };
    let case = if text.contains(|c: char| c.is_ascii_uppercase()) {
        " upper"
    } else {
        ""
    };
    text.chars().map(spell).collect::<String>() + case
}

fn ascii(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii(), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_are_distinct_identifiers() {
        let texts = [
            "clickTag",
            "clickTAG",
            "4.2",
            "42",
            "HMAC-SHA256",
            "other",
            "self",
            "",
            "*",
            "a-b",
            "a_b",
            "usd",
            "USD",
            "é",
        ];
        let expected = [
            "ClickTag",
            "ClickTAG",
            "V4_2",
            "V42",
            "HmacSha256",
            "OtherValue",
            "SelfValue",
            "Empty",
            "Star",
            "ADashB",
            "AB",
            "Usd",
            "UsdUpper",
            "Ue9",
        ];
        assert_eq!(enum_variants(&texts), expected);
    }

    #[test]
    fn fields_are_distinct_identifiers() {
        let keys = [
            "type",
            "self",
            "extra",
            "$schema",
            "schema",
            "3d",
            "",
            "mimeType",
            "mime_type",
        ];
        assert_eq!(
            fields(&keys),
            [
                "type_",
                "self_",
                "extra_",
                "dollar_schema",
                "schema",
                "x_3d",
                "unnamed",
                "mime_type_upper",
                "mime_type"
            ]
        );
    }
}
