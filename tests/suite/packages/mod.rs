//! What `scripts/dist` wrote, unpacked outside the checkout and used as on a user's machine.
//!
//! These tests run when `DEUCE_PACKAGES` names the folder of the archives, so that they never pass on old ones unasked.

mod sites;
mod windows;
mod wine;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::support::process::run;
use crate::support::{note_skip, root};

const DEMO_VERDICT: &str = "The office and the branch are equal";
/// Each with what it prints at its end.
const PASCAL_PROGRAMS: [(&str, &str); 2] =
    [("replicate", "50 rows verified"), ("architect", "objects and queue verified")];

struct Package {
    folder: PathBuf,
    /// Holds `folder`, and is there to work in.
    scratch: TempDir,
}

impl Package {
    fn unpack(system: &str) -> Option<Self> {
        let Some(archives) = env::var_os("DEUCE_PACKAGES") else {
            note_skip("it needs scripts/install-tools, scripts/dist and DEUCE_PACKAGES=target/dist");
            return None;
        };
        let (name, scratch) = (format!("deuce-{}-{system}", env!("CARGO_PKG_VERSION")), TempDir::new().unwrap());
        let (tool, option, ending) = if system == "linux" { ("tar", "-xf", "tar.gz") } else { ("unzip", "-q", "zip") };
        run(Command::new(tool)
            .current_dir(&scratch)
            .arg(option)
            .arg(root().join(archives).join(format!("{name}.{ending}"))));
        let folder = scratch.path().join(name);
        run(Command::new("sha256sum").current_dir(&folder).args(["--check", "SHA256SUMS"]));
        Some(Self { folder, scratch })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn new_folder(&self, name: &str) -> PathBuf {
        let folder = self.scratch.path().join(name);
        fs::create_dir(&folder).unwrap();
        folder
    }

    /// The program and what it is built from go into the package, beside the library and the unit.
    fn build_pascal(&self, compiler: &mut Command, program: &str) -> PathBuf {
        compiler.current_dir(&self.folder).args(["-vew", "-Fu.", "-Fl.", "-FE.", &format!("-o{program}")]);
        run(compiler.arg(root().join("abi-tests").join(program).with_extension("pas")));
        self.file(program)
    }
}

#[track_caller]
fn assert_prints(command: &mut Command, expected: &str) {
    let output = run(command);
    assert!(output.contains(expected), "{output}");
}

#[test]
fn the_linux_package_runs_the_demo_and_the_pascal_programs() {
    let Some(package) = Package::unpack("linux") else { return };
    let command = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(&package.scratch).env("LD_LIBRARY_PATH", &package.folder);
        command
    };
    assert_prints(command(&package.file("deuce")).arg("demo"), DEMO_VERDICT);
    for (name, verdict) in PASCAL_PROGRAMS {
        let program = package.build_pascal(&mut Command::new("fpc"), name);
        assert_prints(command(&program).current_dir(package.new_folder(&format!("{name}-work"))), verdict);
    }
    for link in ["libace.so.10.10", "libace.so.12.00", "libace64.so"] {
        assert_eq!(fs::read_link(package.file(link)).unwrap(), Path::new("libace.so"));
    }
}

#[test]
fn the_sample_configuration_is_valid_with_every_line_in_use() {
    let (sample, folder) = (fs::read_to_string(root().join("packaging/deuce.ini")).unwrap(), TempDir::new().unwrap());
    let lines = sample.lines().filter(|line| !line.starts_with("; ")).map(|line| line.trim_start_matches(';'));
    let path = folder.path().join("deuce.ini");
    fs::write(&path, lines.collect::<Vec<_>>().join("\n")).unwrap();
    let config =
        ace::session::config::DaemonConfig::read(&*ace::os::RealOs::shared(), &path, ace::value::CodePage::WESTERN);
    assert_eq!(config.unwrap().hosts, ["app.exe"]);
}
