use std::fs;

use crate::common::Shell;
use crate::{brief, damage};

/// A file of a database, built from the inside out: what is pointed to comes first.
struct File(Vec<u8>);

impl File {
    fn new(format: &str) -> Self {
        Self([b"HPCTOOLKIT", format.as_bytes(), &[4, 0], &[0; 0x80]].concat())
    }

    fn bytes(&mut self, bytes: &[u8]) -> u64 {
        self.0.resize(self.0.len().next_multiple_of(8), 0);
        self.0.extend(bytes);
        (self.0.len() - bytes.len()) as u64
    }

    fn words(&mut self, words: &[u64]) -> u64 {
        self.bytes(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    fn string(&mut self, text: &str) -> u64 {
        self.bytes(format!("{text}\0").as_bytes())
    }

    fn section(&mut self, number: usize, words: &[u64]) {
        let at = self.words(words);
        self.0[0x18 + 0x10 * number..][..8].copy_from_slice(&at.to_le_bytes());
    }

    fn save(self, shell: &Shell, name: &str, footer: &str) {
        fs::create_dir_all(shell.path("db")).unwrap();
        fs::write(shell.path("db").join(name), [&self.0, footer.as_bytes()].concat()).unwrap();
    }
}

/// Contexts: 1 the entry, 2 `main`, 3 a loop in it, 4 `solve` and 5 a function without a name in that loop.
fn database() -> Shell {
    let (shell, mut meta) = (Shell::new(), File::new("meta"));
    let [rank, thread, entry, main, solve, path] =
        ["RANK", "THREAD", "main thread", "main", "solve", "/lib/libm.so"]
            .map(|text| meta.string(text));
    let (kinds, module) = (meta.words(&[rank, thread]), meta.words(&[0, path]));
    meta.section(1, &[kinds, 2]);
    let [main, solve, nameless] =
        [main, solve, 0].map(|name| meta.words(&[name, module, 0x4a0, 0, 0]));
    let call = |id: u64| id | 1 << 32 | 1 << 40 | 1 << 56;
    let leaves = meta.words(&[0, 0, call(4), 0, solve, 0, 0, call(5), 0, nameless]);
    let in_main = meta.words(&[80, leaves, 3 | 1 << 48, 0]);
    let in_entry = meta.words(&[32, in_main, call(2), 0, main]);
    let entries = meta.words(&[40, in_entry, 1, entry]);
    meta.section(3, &[entries, 1 | 32 << 16]);
    meta.save(&shell, "meta.db", "_meta.db");

    let mut profile = File::new("prof");
    let [one, zero] = [1, 0].map(|rank| profile.words(&[2, rank << 32, rank, 1, 0]));
    let profiles = profile.words([0, one, zero].map(|tuple| [0, 0, 0, 0, tuple, 0]).as_flattened());
    profile.section(0, &[profiles, 3 | 48 << 32]);
    profile.save(&shell, "profile.db", "_prof.db");

    let mut trace = File::new("trce");
    let mut line = |index, samples: &[(u64, u32)]| {
        let encode = |&(time, context): &(u64, u32)| {
            [&(1_700_000_000_000_000_001 + time).to_le_bytes()[..], &context.to_le_bytes()].concat()
        };
        let start = trace.bytes(&samples.iter().flat_map(encode).collect::<Vec<_>>());
        [index, start, start + 12 * samples.len() as u64]
    };
    let lines = [
        line(1, &[(5, 2), (6, 0)]),
        line(2, &[(0, 4), (10, 4), (20, 3), (30, 5), (40, 0), (50, 2), (61, 2)]),
    ];
    let lines = trace.words(lines.as_flattened());
    trace.section(0, &[lines, 2 | 24 << 32, 0, 0]);
    trace.save(&shell, "trace.db", "trace.db");
    shell
}

#[test]
fn samples_become_nested_states() {
    let shell = database();
    let expected = [
        "main thread 0..40 0",
        "main 0..40 0",
        "solve 0..20 0",
        "main thread 5..6 1",
        "main 5..6 1",
        "<unknown procedure> 0x4a0 [libm.so] 30..40 0",
        "main thread 50..61 0",
        "main 50..61 0",
    ];
    for name in ["db", "db/trace.db"] {
        assert_eq!(brief(&shell.rows(name)), expected);
    }
    assert!(shell.ok("slog2-print db --summary").out.contains("1700000000000000001"));
    shell.ok("trace-import db -o out");
    shell.check("out");
    shell.assert_is_fixture("db", "hpctoolkit");
}

#[test]
fn what_cannot_be_read_is_explained() {
    let shell = database();
    for file in ["db/meta.db", "db/profile.db", "db/trace.db"] {
        assert_eq!(damage(&shell.path("db"), &shell.path(file)), 0);
    }
    shell.fails(1, "rm db/trace.db; trace-import db", "hpcrun -t");
    shell.fails(
        1,
        r"printf '\3' | dd of=db/meta.db bs=1 seek=14 conv=notrunc; trace-import db",
        "older than version 4",
    );
    let old = r#"mkdir old; echo '<?xml version="1.0"?><HPCToolkitExperiment version="2.2">' >old/experiment.xml"#;
    shell.fails(1, &format!("{old}; trace-import old"), "older than version 4");
}
