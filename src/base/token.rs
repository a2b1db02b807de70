//! Secrets that a client shows to be let in.

use std::io;

use subtle::ConstantTimeEq;

/// 128 random bits in hexadecimal.
pub fn random() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// It takes the same time however much of `shown` is right. The length is no secret.
pub fn matches(shown: &str, token: &str) -> bool {
    shown.as_bytes().ct_eq(token.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_token_matches() {
        assert!(matches("c0ffee", "c0ffee"));
        for shown in ["", "c0ffe", "c0ffee0", "c0ffee\0", "d0ffee", "c0ffef", "C0FFEE"] {
            assert!(!matches(shown, "c0ffee"), "{shown}");
        }
    }

    #[test]
    fn each_token_is_new() {
        let token = random().unwrap();
        assert_eq!(token.len(), 32);
        assert_ne!(token, random().unwrap());
    }
}
