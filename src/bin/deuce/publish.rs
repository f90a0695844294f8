//! `deuce publish`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ace::dictionary::{ADMINISTRATOR, TableEntry, check_name, kind, missing, same_name};
use ace::error::Error;
use ace::os::paths::{folder_of, has_extension, resolve};
use ace::replication::Site;
use ace::replication::catalog::{Catalog, Editor, NewArticle};
use ace::storage::{Database, OpenOptions};
use ace::value::quoted_text;

use crate::engine::{Engine, local_path, stop_on_signal};
use crate::free_tables::{FreeTable, Openings, files_in, join_all};
use crate::identity::{Identity, Structure};
use crate::output::{first_of, one_line, say, suggest, table};
use crate::{Outcome, wrong_usage};

/// Of an identity, in the list of what is published.
const SHOWN_COLUMNS: usize = 4;
const EXAMPLES: &str = "\
Examples:
  deuce publish /srv/sales
  deuce publish /srv/sales --identity holdings=account,symbol --whole-rows
  deuce publish /srv/stock --oem --index parts=partno.ntx
  deuce publish sales.add orders items --name orders";

/// Publish the tables of a folder or a dictionary
///
/// A folder without a dictionary gets one of its own name, and from then on its tables open only through that.
///
/// A table's rows are identified by its primary key, or else by a unique index or an AutoInc column. If a table has
/// none, nothing is published. Tables that the publication has already stay as they are.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A folder of tables, or a .add file
    #[arg(value_parser = local_path)]
    source: String,
    /// Only these. A free table of the folder joins its dictionary
    tables: Vec<String>,
    /// The publication, which is created if need be
    #[arg(long, default_value = "tables")]
    name: String,
    /// The columns that tell a table's rows apart. May be repeated
    #[arg(long, value_name = "TABLE=COLUMN,...", value_parser = table_and_columns)]
    identity: Vec<(String, String)>,
    /// Identify the rows of a table without a key by all their columns but memos. Two equal rows then stop a MIRROR
    #[arg(long)]
    whole_rows: bool,
    #[command(flatten)]
    openings: Openings,
}

fn table_and_columns(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(table, list)| (table.into(), list.into())).ok_or("write it as in items=order,line")
}

/// Whoever may write a dictionary's files needs no login.
pub fn operator(site: &mut Site) -> Editor<'_> {
    Editor { site, user: ADMINISTRATOR.into() }
}

pub fn structure_of(site: &mut Site, entry: &TableEntry) -> Result<Structure, Error> {
    let (layout, orders) = site.describe_table(&entry.name)?;
    Ok(Structure { layout, orders, primary_key: entry.primary_key.clone() })
}

/// What is to be published. Nothing is written until it is complete.
#[derive(Default)]
struct Plan {
    /// A table, its identity, and where that comes from.
    listed: Vec<(String, Identity)>,
    /// The tables that get an article, with their identities.
    new: Vec<(String, String)>,
    /// With the columns that could serve.
    keyless: Vec<(String, Vec<String>)>,
}

impl Plan {
    fn add(
        &mut self,
        options: &Options,
        catalog: &Catalog,
        name: &str,
        structure: impl FnOnce() -> Outcome<Structure>,
    ) -> Outcome {
        let given = options.identity.iter().rfind(|(table, _)| same_name(table, name)).map(|(_, list)| &**list);
        let article = catalog.articles_of(&options.name).find(|own| same_name(&own.source_table, name));
        if let Some(article) = article.filter(|_| given.is_none()) {
            self.listed.push((name.into(), (article.identity.clone(), "published before".into())));
            return Ok(());
        }
        let structure = structure()?;
        let Some((columns, origin)) = structure.identity(name, given, options.whole_rows)? else {
            self.keyless.push((name.into(), structure.fit_columns()));
            return Ok(());
        };
        match article {
            Some(article) if article.identity != columns => {
                let present = article.identity.join(", ");
                return Err(format!("{name} is published by {present}; sp_ModifyArticleProperty changes that").into());
            }
            Some(_) => {}
            None if catalog.require_article(&options.name, name).is_ok() => {
                return Err(format!(
                    "nothing is published: the article {name} is of another table; give another --name"
                )
                .into());
            }
            None if let Some(other) = catalog.articles_into(&options.name, name).next() => {
                let (publication, article) = (quoted_text(&options.name), quoted_text(&other.name));
                return Err(one_line(&format!(
                    "nothing is published: {} already fills the table {name} at the targets; rename it there, and run \
                     sp_ModifyArticleProperty({publication}, {article}, 'TARGET', {})",
                    other.source_table,
                    quoted_text(&other.source_table)
                ))
                .into());
            }
            None => self.new.push((name.into(), columns.join(";"))),
        }
        self.listed.push((name.into(), (columns, origin)));
        Ok(())
    }

    fn store(&self, site: &mut Site, catalog: &Catalog, publication: &str) -> Result<(), Error> {
        let mut editor = operator(site);
        if catalog.publication(publication).is_none() {
            editor.create_publication(publication, "", 0)?;
        }
        self.new.iter().try_for_each(|(name, identity)| {
            editor.create_article(NewArticle {
                publication,
                name,
                source_table: name,
                identity,
                ..NewArticle::default()
            })
        })
    }

    fn require_identities(&self) -> Outcome {
        if self.keyless.is_empty() {
            return Ok(());
        }
        let names = self.keyless.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", ");
        let choices = self.keyless.iter().map(|(name, columns)| match &columns[..] {
            [] => format!("\n  {}: none, so name the other tables to leave it out", one_line(name)),
            _ => format!("\n  {}: {}", one_line(name), one_line(&columns.join(", "))),
        });
        Err(format!(
            "nothing is published, since these tables have no key: {}; give each --identity TABLE=COLUMN,..., or give \
             --whole-rows\nChoose columns whose values no two rows share. These could serve:{}",
            one_line(&names),
            choices.collect::<String>()
        )
        .into())
    }
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    check_name(kind::PUBLICATION, &options.name)?;
    let source = engine.locate(&options.source);
    let files = source.is_dir().then(|| files_in(&engine, &source)).transpose()?;
    let add = dictionary_of(&options, &source, files.as_deref())?;
    let open = || Site::open(engine.os.clone(), engine.settings.clone(), &add);
    let mut site = (files.is_none() || add.exists()).then(open).transpose()?;
    let is_new = site.is_none();
    let catalog = site.as_mut().map(Site::catalog).transpose()?.unwrap_or_default();
    let (entries, joining) = choose(&engine, &options, site.as_mut(), files.as_deref().unwrap_or_default())?;

    let mut plan = Plan::default();
    if let Some(site) = &mut site {
        entries.iter().try_for_each(|it| plan.add(&options, &catalog, &it.name, || Ok(structure_of(site, it)?)))?;
    }
    for free in &joining {
        plan.add(&options, &catalog, &free.name, || structure_of_free(&engine, &source, free))?;
    }
    plan.require_identities()?;

    // A first Ctrl-C must not leave some tables bound and others free.
    stop_on_signal()?;
    let (mut site, publication) = (join_all(&engine, &add, site, &joining)?, &*options.name);
    plan.store(&mut site, &catalog, publication).map_err(|error| {
        error.within(format_args!("the tables are in {}, but not all are published", add.display()))
    })?;

    let rows =
        plan.listed.into_iter().map(|(name, (columns, from))| vec![name, first_of(&columns, SHOWN_COLUMNS), from]);
    table(&["table", "identity", "from"], &rows.collect::<Vec<_>>())?;
    let given = Path::new(&options.source);
    let shown = if files.is_some() { given.join(add.file_name().unwrap_or_default()) } else { given.to_owned() };
    let shown = shown.to_string_lossy();
    if !joining.is_empty() {
        let news = if is_new { "is the new dictionary of these tables" } else { "has the tables that were free" };
        say!("\n{shown} {news}. Programs must now connect to it, and not to the folder.")?;
    }
    let is_subscriber =
        |name: &str| catalog.subscription(name).is_some_and(|own| same_name(&own.publication, publication));
    if catalog.subscriptions.iter().any(|own| is_subscriber(&own.name)) {
        let lacking = if plan.new.is_empty() { Vec::new() } else { site.status()?.subscriptions };
        let mut lacking = lacking.iter().filter(|own| is_subscriber(&own.name) && !own.belongs_to_original);
        let heading = "Next, give the new tables to a target:";
        return Ok(lacking.try_for_each(|own| suggest(heading, &["snapshot", &shown, &own.name]))?);
    }
    let heading = "Next, subscribe a target, with the address and user that `deuce init --tls` printed there:";
    Ok(suggest(heading, &["subscribe", &shown, "ADDRESS", "--user", "NAME"])?)
}

/// `files` are those of `source`, if it is a folder. Its dictionary need not exist yet.
fn dictionary_of(options: &Options, source: &Path, files: Option<&[PathBuf]>) -> Outcome<PathBuf> {
    let Some(files) = files else {
        if !has_extension(source, "add") {
            return Err(wrong_usage(&format!("{} is no folder, and a dictionary's name ends in .add", options.source)));
        }
        return match options.openings.is_given() {
            true => Err(wrong_usage("--oem, --ansi and --index are for the free tables of a folder")),
            false => Ok(source.to_owned()),
        };
    };
    match files.iter().filter(|file| has_extension(file, "add")).collect::<Vec<_>>()[..] {
        [] => Ok(source.join(format!("{}.add", source.file_name().unwrap_or("tables".as_ref()).display()))),
        [only] => Ok(only.clone()),
        _ => Err(wrong_usage(&format!("{} has several dictionaries; name one in place of the folder", options.source))),
    }
}

/// The tables of the dictionary that are to be published, and the free ones that are to join it.
fn choose(
    engine: &Engine,
    options: &Options,
    site: Option<&mut Site>,
    files: &[PathBuf],
) -> Outcome<(Vec<TableEntry>, Vec<FreeTable>)> {
    let (mut entries, mut free) = (Vec::new(), options.openings.tables_among(engine, files)?);
    let is_named = |name: &str| options.tables.iter().any(|named| same_name(named, name));
    if let Some(site) = site {
        entries = site.dictionary()?.tables();
        let folder = folder_of(site.path());
        let listed: Vec<_> = entries.iter().map(|entry| resolve(&*engine.os, folder, &entry.path)).collect();
        for table in &free {
            let Some(place) = listed.iter().position(|path| *path == table.path) else { continue };
            let is_chosen = options.tables.is_empty() || is_named(&entries[place].name);
            options.openings.require_as_listed(engine, table, (folder, &entries[place]), is_chosen)?;
        }
        free.retain(|table| !listed.contains(&table.path));
        // Programs may open these as free tables on purpose.
        if options.tables.is_empty() && !free.is_empty() {
            let names = free.drain(..).map(|table| table.name).collect::<Vec<_>>().join(", ");
            writeln!(
                io::stderr(),
                "warning: these are not in the dictionary, and join it only if you name them: {}",
                one_line(&names)
            )?;
        }
    }
    if !options.tables.is_empty() {
        entries.retain(|entry| is_named(&entry.name));
        free.retain(|table| is_named(&table.name));
    }
    entries.sort_by(|one, other| one.name.cmp(&other.name));

    let chosen: Vec<_> = entries.iter().map(|entry| &entry.name).chain(free.iter().map(|table| &table.name)).collect();
    let is_chosen = |name: &str| chosen.iter().any(|own| same_name(own, name));
    match options.tables.iter().find(|name| !is_chosen(name)) {
        Some(name) if files.is_empty() => return Err(missing(kind::TABLE, name).into()),
        Some(name) => return Err(format!("{} has no table named \"{name}\"", options.source).into()),
        None if chosen.is_empty() => return Err(format!("{} has no tables to publish", options.source).into()),
        None => {}
    }
    if let Some((name, _)) = options.identity.iter().find(|(name, _)| !is_chosen(name)) {
        return Err(wrong_usage(&format!("--identity names {name}, which is not among the tables to publish")));
    }
    if !free.is_empty() {
        options.openings.vet(&free, files)?;
    }
    Ok((entries, free))
}

fn structure_of_free(engine: &Engine, folder: &Path, table: &FreeTable) -> Outcome<Structure> {
    // Only a journal that exists may need to be recovered, and a refusal must leave no new file.
    let os = if Database::exists_for_folder(&*engine.os, folder) { engine.os.clone() } else { engine.read_only() };
    let mut database = Database::for_folder(os, engine.settings.clone(), folder)?;
    let mut read = || {
        let id = database.open(&table.path, OpenOptions { read_only: true, ..table.how })?;
        database.open_listed_indexes(id, &table.index_files)?;
        Ok(Structure { layout: database.layout(id)?.clone(), orders: database.orders(id)?, primary_key: None })
    };
    read().map_err(|error: Error| {
        let message = format!(
            "nothing is published: {error}\n`deuce doctor` says what to do. Or name the other tables, to leave it out"
        );
        Error { message, ..error }.into()
    })
}
