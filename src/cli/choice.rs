//! Naming an enum's values on the command line, where a derive would take clap out of this folder.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// Each value with its name, then any other spellings, and its help, which may be empty.
pub type Choices<T> = &'static [(T, &'static [&'static str], &'static str)];

/// The parser of a flag that takes one of `choices`.
pub fn one_of<T: Copy + Send + Sync>(choices: Choices<T>) -> impl TypedValueParser<Value = T> {
    let shown = choices.iter().map(|&(_, names, help)| {
        let value = PossibleValue::new(names[0]).aliases(&names[1..]);
        if help.is_empty() { value } else { value.help(help) }
    });
    PossibleValuesParser::new(shown).try_map(move |name| {
        let chosen = choices.iter().find(|(_, names, _)| names.contains(&&name[..]));
        chosen.map(|&(value, ..)| value).ok_or("--help lists the values")
    })
}
