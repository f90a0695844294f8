//! The picture of the sites: a dictionary, its targets, and the sources that feed it.

use ace::replication::Incoming;
use ace::replication::catalog::{DatabaseAddress, TargetAddress};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::call::Call;
use super::reply::Answer;
use super::sample::{Standing, View, rows_applied};

const SELF: &str = "self";

#[derive(Serialize)]
struct Node {
    id: String,
    kind: &'static str,
    name: String,
    address: Option<String>,
    /// 0 for a target that has never answered.
    #[serde(skip)]
    site: u64,
}

fn kind_and_name(own: &Standing) -> (&'static str, String) {
    match own.subscription.address() {
        Ok(TargetAddress::Server { host, dictionary, .. }) => ("server", format!("{host}/{dictionary}")),
        Ok(TargetAddress::Database(DatabaseAddress::Postgres(server))) => ("postgresql", server.host),
        Ok(TargetAddress::Database(DatabaseAddress::ClickHouse(server))) => ("clickhouse", server.host),
        Ok(TargetAddress::Database(DatabaseAddress::DuckDb { path, .. })) => ("duckdb", path.display().to_string()),
        Ok(TargetAddress::Path(_)) | Err(_) => ("dictionary", own.subscription.target_uri.clone()),
    }
}

fn link(from: &str, to: &str, view: &View, own: &Standing) -> Json {
    let (reason, status) = (view.reason(own), &own.status);
    json!({
        "from": from,
        "to": to,
        "subscription": status.name,
        "verdict": reason.verdict(),
        "reason": reason,
        "pending": status.pending,
        "lag_seconds": status.lag_seconds,
        "last_lsn": status.last_lsn,
        "rows_applied": rows_applied(status.counts),
    })
}

/// Returns the id of the node, or of one that stands for the same site.
fn place(nodes: &mut Vec<Node>, new: Node) -> String {
    let is_same =
        |old: &&Node| (new.site != 0 && old.site == new.site) || (new.address.is_some() && old.address == new.address);
    if let Some(old) = nodes.iter().skip(1).find(is_same) {
        return old.id.clone();
    }
    let id = new.id.clone();
    nodes.push(new);
    id
}

pub fn sites(call: &mut Call) -> Answer {
    let (view, others) = (call.session.watch.view(), call.shared.watchlist.views());
    let mut nodes =
        vec![Node { id: SELF.into(), kind: SELF, name: view.name.clone(), address: None, site: view.sample.site }];
    let mut links = Vec::new();
    for own in view.sample.subscriptions.iter().filter(|own| call.may_inspect(own.subscription.id)) {
        let ((kind, name), id) = (kind_and_name(own), format!("target-{}", nodes.len()));
        let address = Some(own.subscription.target_uri.clone());
        links.push(link(
            SELF,
            &place(&mut nodes, Node { id, kind, name, address, site: own.status.target_site }),
            &view,
            own,
        ));
    }
    for &Incoming { subscription, source_site: site, last_lsn, counts } in &view.sample.incoming {
        // What this shows of another dictionary, `/metrics` shows to anyone.
        let source = others.iter().find(|other| other.sample.site == site && other.name != view.name);
        let name = source.map_or_else(|| format!("site {site:016x}"), |source| source.name.clone());
        let from =
            place(&mut nodes, Node { id: format!("site-{site:016x}"), kind: "source", name, address: None, site });
        let known = source.and_then(|source| {
            let own = source.sample.subscriptions.iter().find(|own| own.subscription.id == subscription)?;
            (own.status.target_site == view.sample.site).then(|| link(&from, SELF, source, own))
        });
        links.push(known.unwrap_or_else(|| {
            json!({
                "from": from,
                "to": SELF,
                "subscription": null,
                "verdict": null,
                "reason": null,
                "pending": null,
                "lag_seconds": null,
                "last_lsn": last_lsn,
                "rows_applied": rows_applied(counts),
            })
        }));
    }
    Ok(json!({ "sites": nodes, "links": links }))
}
