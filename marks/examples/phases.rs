use std::thread::sleep;
use std::time::Duration;

fn main() {
    println!("{}", u8::from(trace_meter::start()));
    trace_meter::mark("SteelBlue", "assemble");
    sleep(Duration::from_millis(200));
    trace_meter::mark("#ff8800", "solve");
    sleep(Duration::from_millis(100));
    trace_meter::stop();
}
