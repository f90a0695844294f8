//! Two subscriptions that would write the same rows to the same tables.

use ace::dictionary::same_name;
use ace::os::paths::{folder_of, resolve};
use ace::replication::Site;
use ace::replication::catalog::{Catalog, DatabaseAddress, Mode, Subscription, TargetAddress};

/// The subscription that sends the publication there already. A history or a log has tables of its own.
pub fn twin_of<'c>(
    site: &Site,
    catalog: &'c Catalog,
    publication: &str,
    target: &str,
    mode: Mode,
) -> Option<&'c Subscription> {
    let place = Some(place_of(site, target)?);
    catalog.subscriptions.iter().find(|own| {
        same_name(&own.publication, publication)
            && own.mode.writes_log() == mode.writes_log()
            && place_of(site, &own.target_uri) == place
    })
}

pub fn twin_refusal(name: &str) -> String {
    format!(
        "{name} already sends this publication to this target, so a second subscription would send each change twice"
    )
}

/// An address without its spelling, and without whom it trusts.
fn place_of(site: &Site, target: &str) -> Option<TargetAddress> {
    let locate = |given: &str| resolve(&**site.os(), folder_of(site.path()), given);
    let mut address = TargetAddress::parse(target).ok()?;
    match &mut address {
        TargetAddress::Path(path) => *path = locate(path).to_string_lossy().into_owned(),
        TargetAddress::Server { host, tls, dictionary, .. } => {
            (*host, *tls, *dictionary) = (host.to_lowercase(), None, dictionary.to_lowercase());
        }
        TargetAddress::Database(DatabaseAddress::DuckDb { path, .. }) => *path = locate(&path.to_string_lossy()),
        TargetAddress::Database(DatabaseAddress::Postgres(server) | DatabaseAddress::ClickHouse(server)) => {
            (server.host, server.tls) = (server.host.to_lowercase(), None);
        }
    }
    Some(address)
}
