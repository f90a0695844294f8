//! A Windows package, with ways to build programs against it and run them under Wine.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::Package;
use crate::support::certificates::write_certificates;
use crate::support::compiler::abi_test_sources;
use crate::support::process::run;
use crate::support::root;

const C_OPTIONS: [&str; 3] = ["-std=gnu11", "-Wall", "-Werror"];

pub fn tools() -> PathBuf {
    root().join("target/windows")
}

/// Has the two network names that `abi-tests/windows/host.c` describes.
fn prepare_prefix(width: u32) -> PathBuf {
    let prefix = tools().join(format!("wine{width}"));
    run(launcher(&prefix, None).args([
        "reg",
        "add",
        r"HKLM\Software\Wine\Drives",
        "/v",
        "n:",
        "/d",
        "network",
        "/f",
        "/reg:64",
    ]));
    let share = prefix.join("drive_n");
    // There is nothing to remove the first time.
    let _ = fs::remove_dir_all(&share);
    fs::create_dir(&share).unwrap();
    fs::create_dir_all(prefix.join("dosdevices/unc/server")).unwrap();
    for link in ["n:", "unc/server/share"].map(|name| prefix.join("dosdevices").join(name)) {
        let _ = fs::remove_file(&link);
        symlink(&share, link).unwrap();
    }
    // Wine reads its drives when it starts.
    run(Command::new("wineserver").arg("--wait").env("WINEPREFIX", &prefix));
    prefix
}

fn launcher(prefix: &Path, core: Option<usize>) -> Command {
    let mut command = Command::new(if core.is_some() { "taskset" } else { "env" });
    command.args(core.iter().flat_map(|core| ["--cpu-list".to_owned(), core.to_string()]));
    command.arg(root().join("scripts/wine")).env("WINEPREFIX", prefix).env("LC_ALL", "C.UTF-8");
    command
}

/// The first and the last on which this process may run.
fn outer_cores() -> [usize; 2] {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let cores: Vec<usize> = list.trim().split([',', '-']).map(|core| core.parse().unwrap()).collect();
    [cores[0], cores[cores.len() - 1]]
}

pub fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

pub struct Windows {
    pub package: Package,
    pub width: u32,
}

impl Windows {
    pub fn unpack(width: u32) -> Option<Self> {
        let package = Package::unpack(&format!("win{width}"))?;
        write_certificates(&package.folder);
        Some(Self { package, width })
    }

    pub fn dll(&self) -> PathBuf {
        self.package.file(&format!("ace{}.dll", self.width))
    }

    /// One of MinGW's, at work in the package's folder.
    pub fn tool(&self, name: &str) -> Command {
        let mut command =
            Command::new(format!("{}-w64-mingw32-{name}", if self.width == 32 { "i686" } else { "x86_64" }));
        command.current_dir(&self.package.folder);
        command
    }

    /// Into what is kept for each width.
    fn index(&self) -> usize {
        usize::from(self.width == 64)
    }

    /// Windows' own headers take most of a program's time to compile, so they are compiled once.
    fn system_header(&self) -> &Path {
        static HEADERS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
        HEADERS[self.index()].get_or_init(|| {
            let header = tools().join(format!("system{}.h", self.width));
            fs::write(&header, "#include <winsock2.h>\n").unwrap();
            run(self.tool("gcc").args(C_OPTIONS).arg(&header));
            header
        })
    }

    fn compiler(&self) -> Command {
        let mut command = self.tool("gcc");
        command.args(C_OPTIONS).args(["-static", "-I.", "-I"]).arg(root().join("abi-tests"));
        command.arg("-include").arg(self.system_header());
        command
    }

    /// Gives the program the stack of a Delphi or Visual C++ one, which is half of MinGW's.
    pub fn build(&self, source: &Path, libraries: &[PathBuf]) -> PathBuf {
        let program = self.package.folder.join(source.file_name().unwrap()).with_extension("exe");
        run(self.compiler().arg(source).args(libraries).args(["-lws2_32", "-Wl,--stack,0x100000", "-o"]).arg(&program));
        program
    }

    /// What a program that uses `abi-tests/support.h` links with.
    pub fn build_support(&self) -> Vec<PathBuf> {
        let (sources, _) = abi_test_sources();
        run(self.compiler().arg("-c").args(&sources));
        let objects = sources.iter().map(|source| Path::new(source.file_name().unwrap()).with_extension("o"));
        objects.chain([self.dll().with_extension("lib")]).collect()
    }

    /// Most calls are a round trip to Wine's server, which costs half as much within one core. So each width has a
    /// server and a core of its own.
    pub fn command(&self, program: &Path, folder: &Path) -> Command {
        self.command_on(Some(outer_cores()[self.index()]), program, folder)
    }

    /// Without a core, programs run truly side by side.
    pub fn command_on(&self, core: Option<usize>, program: &Path, folder: &Path) -> Command {
        static PREFIXES: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
        let prefix = PREFIXES[self.index()].get_or_init(|| prepare_prefix(self.width));
        let mut command = launcher(prefix, core);
        command.arg(program).current_dir(folder).env("DEUCE_PROGRAM", windows_path(&self.package.file("deuce.exe")));
        command.env("TEST_CERTIFICATES", windows_path(&self.package.folder));
        command
    }

    pub fn deuce(&self) -> Command {
        self.command(&self.package.file("deuce.exe"), self.package.scratch.path())
    }
}
