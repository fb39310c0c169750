//! Tables that are read and written by key, and a transaction's view of them.
//!
//! A batch of commands reads each table once, decides in memory, and writes each table once.

use std::collections::BTreeMap;

use crate::Result;
use crate::rows::Caches;
use crate::sql::{Column, Connection, Row, Rows, Shape, Value};

/// A row type. Its first field is its key within the tenant.
pub trait Table: Clone + Sized + 'static {
    type Key: Column + Ord + Clone;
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
    /// In key order, which is the cheapest order to write.
    slots: BTreeMap<T::Key, Slot<T>>,
}

struct Slot<T> {
    row: Option<T>,
    changed: bool,
}

impl<T: Table> Default for Cache<T> {
    fn default() -> Self {
        Self { wanted: Vec::new(), slots: BTreeMap::new() }
    }
}

impl<T: Table> Cache<T> {
    pub(crate) fn want(&mut self, key: T::Key) {
        self.wanted.push(key);
    }

    pub(crate) fn get(
        &mut self,
        connection: &mut dyn Connection,
        tenant: i64,
        key: &T::Key,
    ) -> Result<Option<T>> {
        if !self.slots.contains_key(key) {
            self.want(key.clone());
            self.load(connection, tenant)?;
        }
        Ok(self.slots[key].row.clone())
    }

    /// `None` deletes the row.
    pub(crate) fn set(&mut self, key: T::Key, row: Option<T>) {
        self.slots.insert(key, Slot { row, changed: true });
    }
}

pub(crate) trait AnyCache {
    /// Reads every wanted row at once.
    fn load(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<()>;
    /// Carries out the deletions, and returns the rows to write.
    fn changes(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<Rows<'_>>;
}

impl<T: Table> AnyCache for Cache<T> {
    fn load(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<()> {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|key| !self.slots.contains_key(key));
        if wanted.is_empty() {
            return Ok(());
        }
        wanted.sort();
        wanted.dedup();
        let keys: Vec<_> = wanted.iter().map(Column::value).collect();
        connection.get_many(tenant, T::SHAPE, &keys, &mut |mut row| {
            let row = T::read(&mut row)?;
            self.slots.insert(row.key().clone(), Slot { row: Some(row), changed: false });
            Ok(())
        })?;
        for key in wanted {
            self.slots.entry(key).or_insert(Slot { row: None, changed: false });
        }
        Ok(())
    }

    fn changes(&mut self, connection: &mut dyn Connection, tenant: i64) -> Result<Rows<'_>> {
        let shape = T::SHAPE;
        let mut values = Vec::new();
        for (key, slot) in &mut self.slots {
            match (std::mem::take(&mut slot.changed), &slot.row) {
                (false, _) => {}
                (true, Some(row)) => row.write(&mut values),
                (true, None) => connection.exec(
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
