//! Senders and their collector. Each message is one line of JSON over TCP.
//!
//! A sender says hello, answers the pings that measure its clock, is welcomed, and then sends its
//! entries. The collector goes on pinging, and passes commands on.

pub mod collector;
pub mod link;
mod peer;
mod token;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Command;
use crate::formats::recording::Entry;

const PROTOCOL: u32 = 1;
/// The variable that stands in for `--to`.
const ADDRESS_VARIABLE: &str = "TRACE_METER_TO";
/// A peer that is silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Up {
    /// `id` lets a sender that connects again keep its rank.
    Hello {
        protocol: u32,
        token: String,
        id: String,
        rank: Option<i32>,
    },
    /// The ping's time, and the sender's when it came.
    Pong(f64, f64),
    Entry(Entry),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Down {
    Refused(String),
    Ping(f64),
    /// Whether someone at the collector can resume a paused program.
    Welcome {
        attended: bool,
    },
    Command(Command),
    /// The last entry has arrived.
    Done,
}

/// `HOST:PORT`, or `PORT` on the loopback interface.
#[derive(Debug, Clone)]
pub struct Address {
    host: String,
    port: u16,
}

impl Address {
    /// The collector that started this process, if one did.
    pub fn inherited() -> Result<Option<Self>, String> {
        let value = std::env::var(ADDRESS_VARIABLE).ok().filter(|value| !value.is_empty());
        value
            .map(|text| text.parse().map_err(|why| format!("{ADDRESS_VARIABLE}: {why}")))
            .transpose()
    }

    fn parts(&self) -> (&str, u16) {
        (self.host.trim_matches(['[', ']']), self.port)
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) = text.trim().rsplit_once(':').unwrap_or(("", text.trim()));
        let port = port.parse().map_err(|_| "expected HOST:PORT or PORT, such as node1:7000")?;
        Ok(Self { host: if host.is_empty() { "127.0.0.1" } else { host }.to_owned(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
