//! Builds C programs against the library.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::certificates::write_certificates;
use super::process::run;
use super::{deuce_path, entries_of, library_path, root, shared};

/// The C files of `abi-tests/`: those that all programs share, and the programs.
pub fn abi_test_sources() -> (Vec<PathBuf>, Vec<PathBuf>) {
    let sources =
        entries_of(&root().join("abi-tests")).into_iter().filter(|path| path.extension() == Some("c".as_ref()));
    sources.partition(|path| path.file_name().unwrap().to_string_lossy().starts_with("support"))
}

/// A C compiler with one `ace.h`, and a temporary folder for what it builds.
pub struct Compiler {
    folder: TempDir,
    options: Vec<String>,
    objects: Vec<PathBuf>,
}

impl Compiler {
    pub fn with_our_header() -> Self {
        Self::new(&fs::read_to_string(root().join("include/ace.h")).unwrap())
    }

    /// With a header made from the vendor's numbers alone. `None` without the shared folder.
    pub fn with_reference_header() -> Option<Self> {
        let shared = shared()?;
        let header = run(Command::new("python3").arg(shared.join("tools/reference_header.py")).arg(shared.join("abi")));
        let mut compiler = Self::new(&header);
        compiler.options.push("-DREFERENCE_HEADER".into());
        Some(compiler)
    }

    fn new(header: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("ace.h"), header).unwrap();
        std::os::unix::fs::symlink(library_path(), folder.path().join("libace.so")).unwrap();
        Self { folder, options: Vec::new(), objects: Vec::new() }
    }

    /// Lets programs use `abi-tests/support.h`.
    pub fn and_support(mut self) -> Self {
        let (sources, _) = abi_test_sources();
        self.options.push(format!("-I{}", root().join("abi-tests").display()));
        run(self.invocation().arg("-c").args(&sources));
        self.objects = sources.iter().map(|source| self.built(source).with_extension("o")).collect();
        write_certificates(self.folder.path());
        self
    }

    pub fn build(&self, source: &Path) -> Program<'_> {
        let path = self.built(source);
        let libraries = ["-Wl,--gc-sections", "-L.", "-lace", "-lm"];
        run(self.invocation().arg(source).args(&self.objects).args(libraries).arg("-o").arg(&path));
        Program { path, tools: self.folder.path() }
    }

    /// A library for `LD_PRELOAD`.
    pub fn build_preload(&self, source: &Path) -> PathBuf {
        let path = self.built(source).with_extension("so");
        run(self.invocation().args(["-shared", "-fPIC"]).arg(source).args(["-ldl", "-o"]).arg(&path));
        path
    }

    /// It holds the certificates.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn built(&self, source: &Path) -> PathBuf {
        self.folder.path().join(source.file_stem().unwrap())
    }

    fn invocation(&self) -> Command {
        let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
        command.current_dir(&self.folder).args(["-std=gnu11", "-Wall", "-Werror", "-pthread"]);
        command.args(["-ffunction-sections", "-I."]).args(&self.options);
        command
    }
}

pub struct Program<'compiler> {
    path: PathBuf,
    /// Holds the link to the library and the certificates.
    tools: &'compiler Path,
}

impl Program<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }

    pub fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(folder).env("LD_LIBRARY_PATH", self.tools).env("DEUCE_PROGRAM", deuce_path());
        command.env("TEST_CERTIFICATES", self.tools);
        command
    }
}
