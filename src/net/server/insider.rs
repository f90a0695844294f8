//! What another door of the daemon's process, such as the console, needs in order to keep the server's rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::confined::Confined;
use super::roots::Roots;
use crate::error::Result;
use crate::net::client::Dialer;
use crate::net::context::Context;
use crate::os::Os;
use crate::os::paths::folder_of;
use crate::replication::Connector;
use crate::session::config::DaemonConfig;

pub struct Insider {
    context: Arc<Context>,
    pub config: DaemonConfig,
    /// A daemon that only sends has none.
    roots: Option<Roots>,
}

impl Insider {
    pub(in crate::net) fn new(context: Arc<Context>, config: DaemonConfig) -> Result<Self> {
        let roots = config.server.listen.as_ref().map(|_| Roots::new(&*context.os, &config.server)).transpose()?;
        Ok(Self { context, config, roots })
    }

    /// To the daemon's own log.
    pub fn report(&self, event: &str, text: &str) {
        (self.context.report)(event, text);
    }

    /// The dictionaries whose subscriptions the daemon delivers.
    pub fn served(&self) -> Vec<PathBuf> {
        self.context.served.lock().clone()
    }

    /// A user's login counts as a program's does.
    pub fn note_login(&self, add: &Path) {
        if self.config.server.replicates_for_clients {
            self.context.serve_dictionary(add);
        }
    }

    /// The dictionary that a client of the server would get by this name.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.roots.as_ref()?.find(&*self.context.os, name).ok()
    }

    pub fn name_of(&self, add: &Path) -> Option<String> {
        self.roots.as_ref()?.names_of(add).into_iter().next()
    }

    /// The machine as a user of one dictionary sees it: the data roots, and that dictionary's folder.
    pub fn confine(&self, add: &Path, needs_passwords: bool) -> Result<Arc<dyn Os>> {
        let (os, mut server) = (&self.context.os, self.config.server.clone());
        server.data_roots.push(folder_of(add).to_owned());
        let own_files = [&server.certificate, &server.key, &self.config.log].into_iter().flatten();
        let roots = Roots::new(&**os, &server)?.hiding(&**os, own_files, &self.context.settings.queue_keys);
        Ok(Arc::new(Confined::new(os.clone(), roots.into(), Vec::new(), needs_passwords)))
    }

    /// The daemon's own, through `os`.
    pub fn connector(&self, os: Arc<dyn Os>) -> Arc<dyn Connector> {
        let Context { settings, stop, drivers, .. } = &*self.context;
        let (settings, passwords) = (settings.clone(), Some(self.config.passwords.clone()));
        Arc::new(Dialer { os, settings, passwords, stop: stop.clone(), drivers: drivers.clone() })
    }
}
