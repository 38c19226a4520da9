//! Masking credentials in what a program has printed. It goes by their form and by the words before them.

use std::ops::Range;

const MASK: &str = "***";
/// The most of a program's output that is shown, in characters.
const MOST_SHOWN: usize = 160;
/// How far the `@` may be from the start of a URL's user name, in characters.
const LONGEST_USER_INFO: usize = 512;

/// A name that contains one of these, in lower case and without separators, is that of a credential.
const CREDENTIALS: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "authorization",
    "cookie",
    "signature",
    "apikey",
    "accesskey",
    "accountkey",
    "privatekey",
];
/// These count only as the last part of a name, so `DB_PASS` does and `bypass` does not.
const SHORT_CREDENTIALS: [&str; 5] = ["pass", "pwd", "pw", "auth", "sig"];
/// A name with such an ending says where a credential is kept.
const PLACES: [&str; 5] = ["name", "file", "path", "url", "dir"];
/// After a colon these begin an error, as in `cannot read token: permission denied`.
const ERROR_WORDS: [&str; 12] = [
    "no",
    "not",
    "cannot",
    "permission",
    "open",
    "invalid",
    "expired",
    "missing",
    "failed",
    "error",
    "context",
    "dial",
];
/// How tokens of well-known issuers begin. The first is a JSON Web Token.
const TOKEN_PREFIXES: [&str; 16] = [
    "eyJ",
    "AKIA",
    "ASIA",
    "AIza",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk-",
    "sk_live_",
    "hvs.",
    "npm_",
];
const SHORTEST_TOKEN: usize = 20;
/// A shorter value, as in `USE_TOKEN=true`, is more likely a switch.
const SHORTEST_VALUE: usize = 6;

/// The end of a program's output, masked and on one line. A runtime's wrappers and a log both put the point last.
pub fn termination_message(output: &str) -> Option<String> {
    // Masking comes first, since a cut could part a credential from the name that gives it away.
    let words = mask_credentials(output).split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().rev().nth(MOST_SHOWN) {
        Some((start, _)) => Some(format!("...{}", &words[start..])),
        None if words.is_empty() => None,
        None => Some(words),
    }
}

pub fn mask_credentials(output: &str) -> String {
    let mut masked = String::with_capacity(output.len());
    let mut rest = output;
    while let Some(start) = rest.find(is_word_character) {
        masked.push_str(&rest[..start]);
        rest = &rest[start..];
        let word = first_word(rest);
        let credential = private_key(rest)
            .or_else(|| token(word))
            .or_else(|| named_value(word, rest))
            .or_else(|| login_flag(word, rest, &masked))
            .or_else(|| url_password(word, rest));
        match credential.filter(|range| !range.is_empty()) {
            Some(range) => {
                masked.push_str(&rest[..range.start]);
                masked.push_str(MASK);
                rest = &rest[range.end..];
            }
            None => {
                masked.push_str(word);
                rest = &rest[word.len()..];
            }
        }
    }
    masked + rest
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !is_word_character(c)).unwrap_or(text.len())]
}

/// A PEM block, up to its last line or the end of the output.
fn private_key(text: &str) -> Option<Range<usize>> {
    let (label, _) = text.strip_prefix("-----BEGIN ")?.split_once('-')?;
    label.contains("PRIVATE KEY").then(|| 0..text.find("-----END ").unwrap_or(text.len()))
}

fn token(word: &str) -> Option<Range<usize>> {
    let is_token = word.len() >= SHORTEST_TOKEN && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    is_token.then_some(0..word.len())
}

/// The value in `password=x`, `"token": "x"`, `--password x`, `password 'x'` or `Bearer x`. `text` begins with `name`.
fn named_value(name: &str, text: &str) -> Option<Range<usize>> {
    let is_scheme = matches!(name, "Bearer" | "bearer" | "Basic");
    if !is_scheme && !names_a_credential(name) {
        return None;
    }
    let after_name = text[name.len()..].trim_start_matches(['\\', '"', '\'']).trim_start_matches([' ', '\t']);
    // A variable as a manifest has it: `"name": "DB_PASSWORD", "value": "x"`.
    let as_manifest = after_name.strip_prefix(',').and_then(|rest| rest.trim_start().strip_prefix("\"value\""));
    let after_name = as_manifest.unwrap_or(after_name);
    let value = after_name.trim_start_matches([':', '=', '>']).trim_start_matches([' ', '\t']);
    let separator = &after_name[..after_name.len() - value.len()];
    let (start, word) = (text.len() - value.len(), first_word(value));
    let quote = ["\"", "'", "\\\"", "`"].into_iter().find(|quote| value.starts_with(quote));

    let is_value = match separator.chars().next() {
        Some('=') => true,
        Some(_) => !ERROR_WORDS.contains(&word),
        None if is_scheme => !word.bytes().all(|byte| byte.is_ascii_lowercase()),
        // What follows `secret` in quotes is the name of a Secret.
        None => name.starts_with('-') || (quote.is_some() && !name.to_ascii_lowercase().contains("secret")),
    };
    if !is_value {
        return None;
    }
    if let Some(quote) = quote {
        let start = start + quote.len();
        return Some(start..start + quoted_length(&text[start..], quote));
    }
    // A header's value has spaces in it, as in `Authorization: Basic x`.
    let is_header = ["authorization", "cookie"].iter().any(|header| name.to_ascii_lowercase().ends_with(header));
    let length = value.find(|c: char| if is_header { c == '\n' } else { c.is_whitespace() });
    Some(start..start + length.unwrap_or(value.len()))
}

/// The password in `mysql -px` or `curl -u user:x`, as `set -x` prints them. `before` is the output up to `flag`.
fn login_flag(flag: &str, text: &str, before: &str) -> Option<Range<usize>> {
    let start = before.ceil_char_boundary(before.len().saturating_sub(LONGEST_USER_INFO));
    let line = || before[start..].rsplit('\n').next().unwrap_or_default();
    let end = |start: usize| text[start..].find(char::is_whitespace).map_or(text.len(), |length| start + length);
    if matches!(flag, "-u" | "--user") && line().contains("curl ") {
        let login = text.len() - text[flag.len()..].trim_start_matches([' ', '=']).len();
        return Some(login + text[login..end(login)].find(':')? + 1..end(login));
    }
    (flag.starts_with("-p") && ["mysql", "mariadb"].iter().any(|client| line().contains(client))).then(|| 2..end(0))
}

/// Masks these values wherever they stand.
pub fn mask_values(line: &str, values: &[&str]) -> String {
    let credentials = values.iter().filter(|value| value.len() >= SHORTEST_VALUE);
    credentials.fold(line.into(), |line: String, value| line.replace(value, MASK))
}

pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let letters = name.replace(['_', '-', '.'], "");
    if PLACES.iter().any(|place| letters.ends_with(place)) {
        return false;
    }
    let last_part = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    CREDENTIALS.iter().any(|word| letters.contains(word))
        || SHORT_CREDENTIALS.contains(&last_part)
        || name.ends_with("_key")
}

/// Up to the closing quote that is not escaped, or to the end.
fn quoted_length(text: &str, quote: &str) -> usize {
    let mut ends = text.match_indices(quote).map(|(at, _)| at);
    ends.find(|at| !text[..*at].ends_with('\\')).unwrap_or(text.len())
}

/// The password in `scheme://user:password@host` or `user:password@host`, or a token in place of the user.
fn url_password(word: &str, text: &str) -> Option<Range<usize>> {
    let after_colon = text[word.len()..].strip_prefix(':')?;
    let start = if after_colon.starts_with("//") { word.len() + "://".len() } else { 0 };
    let url = text[start..].char_indices().take(LONGEST_USER_INFO).take_while(|(_, c)| !c.is_whitespace());
    let (at, _) = url.filter(|(_, c)| *c == '@').last()?;
    let user_info = &text[start..start + at];
    if text[start + at..].starts_with("@sha256:") {
        return None;
    }
    let Some((user, password)) = user_info.split_once(':') else {
        return (user_info.len() >= SHORTEST_TOKEN && !user_info.contains('/')).then_some(start..start + at);
    };
    // In `host:8080/users/a@b` the `@` belongs to the path.
    let has_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.contains('/') && !has_port).then_some(start + user.len() + 1..start + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        let table = [
            ("dial postgres://app:hunter2@db:5432/shop failed", "dial postgres://app:***@db:5432/shop failed"),
            ("redis://:hunter2@cache", "redis://:***@cache"),
            ("amqp://app:p@ss/wörd@mq/", "amqp://app:***@mq/"),
            ("app:hunter2@tcp(db:3306)/shop", "app:***@tcp(db:3306)/shop"),
            ("https://0123456789abcdef0123@git.example/x", "https://***@git.example/x"),
            ("host=db password=hunter2 user=app", "host=db password=*** user=app"),
            ("Server=db;Pwd=hunter2;", "Server=db;Pwd=***"),
            ("DB_PASS = hunter2", "DB_PASS = ***"),
            ("SECRET_KEY_BASE: hunter2", "SECRET_KEY_BASE: ***"),
            ("ENCRYPTION_KEY=hunter2", "ENCRYPTION_KEY=***"),
            ("GET https://api.example/v1?api_key=hunter2 gave 401", "GET https://api.example/v1?api_key=*** gave 401"),
            (r#"{"user":"app","password":"two \" words"}"#, r#"{"user":"app","password":"***"}"#),
            (r#"body="{\"accessToken\": \"hunter2\"}""#, r#"body="{\"accessToken\": \"***\"}""#),
            ("'password' => 'hunter2'", "'password' => '***'"),
            ("wrong password 'hunter2' for app", "wrong password '***' for app"),
            ("password=\"cut off", "password=\"***"),
            ("migrate --password hunter2 --verbose", "migrate --password *** --verbose"),
            ("Authorization: Basic YTpi\nnext", "Authorization: ***\nnext"),
            (r#"{"name":"DB_PASSWORD","value":"hunter2"}"#, r#"{"name":"DB_PASSWORD","value":"***"}"#),
            ("+ mysql -uroot -phunter2! shop", "+ mysql -uroot -p*** shop"),
            ("+ curl -s -u admin:hunter2 api", "+ curl -s -u admin:*** api"),
            ("sent Bearer aB3.x-y", "sent Bearer ***"),
            ("bad eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln given", "bad *** given"),
            ("key AKIA0000000000000000 is unknown", "key *** is unknown"),
            ("-----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----", "***-----END EC PRIVATE KEY-----"),
        ];
        for (output, masked) in table {
            assert_eq!(mask_credentials(output), masked);
        }
    }

    #[test]
    fn what_explains_a_failure_stays() {
        let table = [
            "password authentication failed for user \"app\"",
            "secret \"db\" not found",
            "cannot read token: permission denied",
            "secretName=db PASSWORD_FILE=/run/db bypass=true",
            "DB_PASSWORD is not set",
            "password=",
            "a bearer token is required",
            "http://api:8080/users/a@example.com",
            "ssh://git@git.example/shop",
            "pull shop/web:1.9@sha256:0a1b",
            "dial tcp 10.0.0.1:5432: connect: connection refused",
            "+ mkdir -pv /data",
            "+ mysql -p shop",
            "ошибка: нет связи",
        ];
        for output in table {
            assert_eq!(mask_credentials(output), output);
        }
    }

    #[test]
    fn a_cut_does_not_uncover_a_credential() {
        let output = format!("starting\n password={}\n giving up\n", "x".repeat(2 * MOST_SHOWN));
        assert_eq!(termination_message(&output).unwrap(), "starting password=*** giving up");
        assert_eq!(termination_message(" \n"), None);
    }
}
