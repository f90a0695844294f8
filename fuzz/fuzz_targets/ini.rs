//! A file that is read as `ads.ini` and as `deuce.ini`.
#![no_main]

use ace::session::config::{ClientConfig, DaemonConfig, Environment, load_settings_in};
use ace::value::CodePage;
use deuce_fuzz::machine::{Image, Machine};
use deuce_fuzz::plant;

const SEEDS: [&str; 2] = [
    "[SETTINGS]\r\ndurability = full\r\nshare_mode=yes ; why\ncache_mb = 8\nretention_hours = 1\non_queue_failure = 'fail'\n",
    "[replication]\ndictionaries = a.add; \"b c.add\"\ndaemon_host = app.exe\nlog = a.log\n[passwords]\na.add/b = “c”\n\
     [server]\nlisten = [::1]:6262\ndata = .\nallow_anonymous_from = 10.0.0.0/8, ::1\nmax_connections = 4\n\
     idle_timeout_seconds = 5\n[shares]\nsales = /\n",
];

libfuzzer_sys::fuzz_target!(init: plant("ini", SEEDS), |input: &[u8]| {
    let machine = Machine::with(&Image::from([("ads.ini".into(), input.to_vec())]));
    let environment = Environment { program: Some("/app".into()), ..Default::default() };
    let _ = load_settings_in(&*machine, &environment);
    let _ = ClientConfig::find(&*machine, &environment, CodePage::WESTERN).map(|it| it.map("q:\\a"));
    let _ = DaemonConfig::read(&*machine, "/ads.ini".as_ref(), CodePage::WESTERN);
});
