//! Tables that are read and written by key, and a transaction's view of them.
//!
//! A batch of commands reads each table once, decides in memory, and writes each table once.

use std::hash::Hash;

use foldhash::HashMap;

use crate::Result;
use crate::rows::Caches;
use crate::sql::{Column, Connection, Row, Rows, Shape, Value};

/// A row type. Its first field is its key within the tenant.
pub trait Table: Clone + Sized + 'static {
    type Key: Column + Ord + Hash + Clone;
    #[doc(hidden)]
    const SHAPE: &'static Shape;

    fn key(&self) -> &Self::Key;
    #[doc(hidden)]
    fn write<'a>(&'a self, values: &mut Vec<Value<'a>>);
    #[doc(hidden)]
    fn read(row: &mut Row<'_>) -> Result<Self>;
    #[doc(hidden)]
    fn cache(caches: &mut Caches) -> &mut Cache<Self>;
}

/// Declares the row types, each under the name of its table, and the [`Caches`] that hold them.
macro_rules! tables {
    ($(
        $(#[$doc:meta])*
        $table:ident: $name:ident {
            $(#[$key_doc:meta])* $key:ident: $key_type:ty,
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq)]
            pub struct $name {
                $(#[$key_doc])* pub $key: $key_type,
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl Table for $name {
                type Key = $key_type;
                const SHAPE: &'static Shape = &Shape {
                    name: stringify!($table),
                    columns: &[
                        (stringify!($key), <$key_type>::TYPE),
                        $((stringify!($field), <$type>::TYPE),)*
                    ],
                    replaces: true,
                };

                fn key(&self) -> &$key_type {
                    &self.$key
                }

                fn write<'a>(&'a self, values: &mut Vec<Value<'a>>) {
                    values.extend([self.$key.value(), $(self.$field.value()),*]);
                }

                fn read(row: &mut Row<'_>) -> Result<Self> {
                    Ok(Self { $key: row.take()?, $($field: row.take()?,)* })
                }

                fn cache(caches: &mut Caches) -> &mut Cache<Self> {
                    &mut caches.$table
                }
            }
        )*

        #[doc(hidden)]
        #[derive(Default)]
        pub struct Caches {
            $($table: Cache<$name>,)*
        }

        impl Caches {
            pub(crate) fn all(&mut self) -> Vec<&mut dyn AnyCache> {
                vec![$(&mut self.$table),*]
            }
        }
    };
}
pub(crate) use tables;

pub struct Cache<T: Table> {
    wanted: Vec<T::Key>,
    /// `None` is a row that is known to be absent.
    rows: HashMap<T::Key, Option<T>>,
    changed: Vec<T::Key>,
}

impl<T: Table> Default for Cache<T> {
    fn default() -> Self {
        Self { wanted: Vec::new(), rows: HashMap::default(), changed: Vec::new() }
    }
}

impl<T: Table> Cache<T> {
    pub(crate) fn want(&mut self, key: T::Key) {
        if !self.rows.contains_key(&key) {
            self.wanted.push(key);
        }
    }

    pub(crate) fn get(
        &mut self,
        connection: &mut dyn Connection,
        tenant: i64,
        key: &T::Key,
    ) -> Result<Option<T>> {
        if let Some(row) = self.rows.get(key) {
            return Ok(row.clone());
        }
        self.wanted.push(key.clone());
        self.load(connection, tenant)?;
        Ok(self.rows[key].clone())
    }

    /// `None` deletes the row.
    pub(crate) fn set(&mut self, key: T::Key, row: Option<T>) {
        self.changed.push(key.clone());
        self.rows.insert(key, row);
    }

    /// Gives the rows, which must all be written, to a later transaction unless they are too many.
    pub(crate) fn hand_over(&mut self, to: &mut Self, most: usize) {
        if self.rows.len() <= most {
            to.rows = std::mem::take(&mut self.rows);
        }
    }
}

/// Each key once, in the order that is cheapest to read and write.
fn in_order<K: Ord>(keys: &mut Vec<K>) -> Vec<K> {
    keys.sort_unstable();
    keys.dedup();
    std::mem::take(keys)
}

pub(crate) trait AnyCache {
    /// Reads every wanted row at once.
    fn load(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<()>;
    /// Carries out the deletions, and returns the rows to write.
    fn changes(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<Rows<'_>>;
}

impl<T: Table> AnyCache for Cache<T> {
    fn load(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<()> {
        let wanted = in_order(&mut self.wanted);
        if wanted.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = wanted.iter().map(Column::value).collect();
        connection.get_many(tenant, T::SHAPE, &keys, &mut |mut row| {
            let row = T::read(&mut row)?;
            self.rows.insert(row.key().clone(), Some(row));
            Ok(())
        })?;
        for key in wanted {
            self.rows.entry(key).or_insert(None);
        }
        Ok(())
    }

    fn changes(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<Rows<'_>> {
        let shape = T::SHAPE;
        let mut values = Vec::with_capacity(self.changed.len() * shape.columns.len());
        for key in in_order(&mut self.changed) {
            match &self.rows[&key] {
                Some(row) => row.write(&mut values),
                None => connection.exec(
                    &format!(
                        "DELETE FROM {} WHERE tenant = $1 AND {} = $2",
                        shape.name,
                        shape.key()
                    ),
                    &[tenant.value(), key.value()],
                )?,
            }
        }
        Ok(Rows { shape, values })
    }
}
