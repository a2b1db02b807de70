//! A sender that speaks the collector's protocol by hand, for the tests and the benchmark.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Instant;

use serde_json::{Value, json};

pub const TOKEN: &str = "a token for testing";

pub struct Sender {
    stream: BufReader<TcpStream>,
    began: Instant,
    /// What its clock read at first.
    skew: f64,
    samples: u64,
    sampled: f64,
}

impl Sender {
    /// Connects, and tells of a process with these metrics.
    pub fn join(address: &str, rank: usize, skew: f64, metrics: &[&str]) -> Self {
        let stream = BufReader::new(TcpStream::connect(address).unwrap());
        stream.get_ref().set_nodelay(true).unwrap();
        let mut sender = Self { stream, began: Instant::now(), skew, samples: 0, sampled: skew };
        sender.send(&json!({"hello": {"protocol": 1, "token": TOKEN, "id": rank.to_string(), "rank": rank}}));
        while let Some(time) = sender.receive().get("ping") {
            sender.send(&json!({"pong": [time, sender.now()]}));
        }
        sender.entry("process", json!({"name": "mock", "host": "here", "pid": 1}));
        sender.entry(
            "metrics",
            metrics.iter().map(|name| json!({"name": name, "unit": "/s"})).collect(),
        );
        sender
    }

    fn now(&self) -> f64 {
        self.skew + self.began.elapsed().as_secs_f64()
    }

    fn send(&self, message: &Value) {
        self.stream.get_ref().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&(&mut self.stream).lines().next().unwrap().unwrap()).unwrap()
    }

    fn entry(&self, kind: &str, what: Value) -> f64 {
        let at = self.now();
        self.send(&json!({"entry": {"rank": 0, "at": at, kind: what}}));
        at
    }

    /// Sends a sample, after dropping `dropped`.
    pub fn sample(&mut self, dropped: u64, values: &[f64]) {
        let number = self.samples + dropped;
        self.sampled =
            self.entry("sample", json!({"number": number, "from": self.sampled, "values": values}));
        self.samples = number + 1;
    }

    pub fn end(&self) {
        self.entry("end", json!({"samples": self.samples, "marks": 0}));
    }

    /// Waits until the collector says that it has everything.
    pub fn await_receipt(mut self) {
        while self.receive() != "done" {}
    }
}
