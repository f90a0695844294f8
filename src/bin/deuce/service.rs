//! `deuce service`

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use windows_service::service::{
    Service, ServiceAccess, ServiceAction, ServiceActionType, ServiceControl, ServiceControlAccept,
    ServiceErrorControl, ServiceExitCode, ServiceFailureActions, ServiceFailureResetPeriod, ServiceInfo,
    ServiceStartType, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult};
use windows_service::service_dispatcher;
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};

use crate::engine::{Engine, password};
use crate::output::say;
use crate::{Outcome, serve};

const CHANGE_LIMIT: Duration = Duration::from_secs(60);
const CHANGE_POLL: Duration = Duration::from_millis(100);
const RESTART_DELAY: Duration = Duration::from_secs(10);
const EXAMPLES: &str = r"Examples, in an administrator's prompt:
  deuce service install --config C:\Deuce\deuce.ini
  deuce service uninstall";

/// Run `deuce serve` as a Windows service
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
    /// The service's name
    #[arg(long, global = true, default_value = "deuce")]
    name: String,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start the service, now and with Windows
    Install {
        /// The deuce.ini that says what to serve
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// Run as DOMAIN\USER, with a password from DEUCE_PASSWORD or a prompt [default: LocalSystem]
        #[arg(long)]
        account: Option<String>,
    },
    /// Stop the service and remove it
    Uninstall,
    /// What Windows starts
    #[command(hide = true)]
    Run { config: PathBuf },
}

/// The service's name and configuration. Windows calls its entry point with no room for them.
static RUNNING: OnceLock<(String, PathBuf)> = OnceLock::new();

pub fn run(Options { action, name }: Options) -> Outcome {
    match action {
        Action::Install { config, account } => install(&name, &path::absolute(config)?, account),
        Action::Uninstall => uninstall(&name),
        Action::Run { config } => {
            RUNNING.get_or_init(|| (name.clone(), config));
            service_dispatcher::start(&name, service_main).map_err(cannot("run", &name))
        }
    }
}

fn cannot(action: &str, name: &str) -> impl Fn(windows_service::Error) -> Box<dyn std::error::Error> {
    move |error| {
        let cause = match error {
            windows_service::Error::Winapi(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                format!("{cause}; this takes an administrator's prompt")
            }
            windows_service::Error::Winapi(cause) => cause.to_string(),
            other => other.to_string(),
        };
        format!("cannot {action} the service {name}: {cause}").into()
    }
}

fn install(name: &str, config: &Path, account: Option<String>) -> Outcome {
    serve::configure(&Engine::load()?, serve::Options::of_file(config))?;
    let secret = account.as_ref().map(|account| password(&format!("Password for {account}: "))).transpose()?.flatten();
    let description = ServiceInfo {
        name: name.into(),
        display_name: format!("Deuce replication ({name})").into(),
        service_type: ServiceType::OWN_PROCESS,
        start_type: ServiceStartType::AutoStart,
        error_control: ServiceErrorControl::Normal,
        executable_path: env::current_exe()?,
        launch_arguments: vec!["service".into(), "--name".into(), name.into(), "run".into(), config.into()],
        dependencies: Vec::new(),
        account_name: account.map(OsString::from),
        account_password: secret.filter(|secret| !secret.is_empty()).map(|secret| secret.as_str().into()),
    };
    let service = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CREATE_SERVICE)
        .and_then(|manager| manager.create_service(&description, ServiceAccess::ALL_ACCESS))
        .map_err(cannot("install", name))?;
    if let Err(failure) = start(&service, name, config) {
        service.delete().map_err(cannot("remove", name))?;
        return Err(failure);
    }
    Ok(say!("the service {name} is running, and will start with Windows")?)
}

fn start(service: &Service, name: &str, config: &Path) -> Outcome {
    let _ = fs::remove_file(failure_note(config));
    // A service that fails at once can also fail the request to start it, and its note says more.
    if let Err(refusal) = service.start::<&str>(&[])
        && !failure_note(config).exists()
    {
        return Err(cannot("start", name)(refusal));
    }
    if await_state(service, name, |state| state != ServiceState::StartPending)? != ServiceState::Running {
        let cause = fs::read_to_string(failure_note(config));
        let cause = cause.unwrap_or_else(|_| format!("its account may have no access to {}", config.display()));
        return Err(format!("the service {name} did not start: {}", cause.trim_end()).into());
    }
    let restarts = ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::Never,
        reboot_msg: None,
        command: None,
        actions: Some(vec![ServiceAction { action_type: ServiceActionType::Restart, delay: RESTART_DELAY }]),
    };
    // A start can fail for a passing reason too, such as an address that is not up yet.
    let outcome =
        service.update_failure_actions(restarts).and_then(|()| service.set_failure_actions_on_non_crash_failures(true));
    if let Err(failure) = outcome.map_err(cannot("arrange restarts for", name)) {
        say!("{failure}")?;
    }
    Ok(())
}

fn uninstall(name: &str) -> Outcome {
    let access = ServiceAccess::QUERY_STATUS | ServiceAccess::STOP | ServiceAccess::DELETE;
    let service = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)
        .and_then(|manager| manager.open_service(name, access))
        .map_err(cannot("find", name))?;
    if await_state(&service, name, |state| state != ServiceState::StartPending)? == ServiceState::Running {
        service.stop().map_err(cannot("stop", name))?;
    }
    await_state(&service, name, |state| state == ServiceState::Stopped)?;
    service.delete().map_err(cannot("remove", name))?;
    Ok(say!("the service {name} is stopped and removed")?)
}

fn await_state(service: &Service, name: &str, is_wanted: impl Fn(ServiceState) -> bool) -> Outcome<ServiceState> {
    let started = Instant::now();
    loop {
        match service.query_status().map_err(cannot("query", name))?.current_state {
            state if is_wanted(state) => return Ok(state),
            state if started.elapsed() > CHANGE_LIMIT => {
                return Err(format!("the service {name} is still in the state {state:?} after {CHANGE_LIMIT:?}").into());
            }
            _ => thread::sleep(CHANGE_POLL),
        }
    }
}

/// A service has no console, so this file says why it could not start.
fn failure_note(config: &Path) -> PathBuf {
    config.with_extension("failure.txt")
}

extern "system" fn service_main(_count: u32, _arguments: *mut *mut u16) {
    let Some((name, config)) = RUNNING.get() else { return };
    let (stop, stop_request) = mpsc::channel();
    let Ok(status) = service_control_handler::register(name, move |control| match control {
        ServiceControl::Stop | ServiceControl::Shutdown => {
            let _ = stop.send(());
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    }) else {
        return;
    };
    let report = |state, exit_code| {
        let stops = ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN;
        // If Windows does not listen, there is nobody else to tell.
        let _ = status.set_service_status(ServiceStatus {
            service_type: ServiceType::OWN_PROCESS,
            current_state: state,
            controls_accepted: if state == ServiceState::Running { stops } else { ServiceControlAccept::empty() },
            exit_code,
            checkpoint: 0,
            wait_hint: CHANGE_LIMIT,
            process_id: None,
        });
    };
    report(ServiceState::StartPending, ServiceExitCode::NO_ERROR);
    let outcome = serve::run_while(serve::Options::of_file(config), || {
        let _ = fs::remove_file(failure_note(config));
        report(ServiceState::Running, ServiceExitCode::NO_ERROR);
        let _ = stop_request.recv();
        report(ServiceState::StopPending, ServiceExitCode::NO_ERROR);
    });
    if let Err(failure) = &outcome {
        let _ = fs::write(failure_note(config), format!("{failure}\r\n"));
    }
    report(ServiceState::Stopped, outcome.map_or(ServiceExitCode::ServiceSpecific(1), |()| ServiceExitCode::NO_ERROR));
}
