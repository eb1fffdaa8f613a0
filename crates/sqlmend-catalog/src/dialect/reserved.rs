//! Words that an engine does not accept as an unquoted name.

const EVERYWHERE: &str = "all and as case check collate constraint create cross default distinct else except foreign \
    from group having in inner intersect into is join left limit natural not null on or order outer primary references \
    right select table then to union unique using when where with";
pub(super) const SQLITE: &str = "add alter autoincrement between cast commit deferrable delete drop escape exists index insert \
    isnull nothing notnull returning set transaction update values";
pub(super) const POSTGRES: &str = "analyse analyze any array asc asymmetric authorization binary both cast collation column \
    concurrently current_date current_role current_time current_timestamp current_user deferrable desc do end false \
    fetch for freeze full grant ilike initially isnull lateral leading like localtime localtimestamp notnull offset \
    only overlaps placing returning session_user similar some symmetric trailing true user variadic verbose window";
pub(super) const DUCKDB: &str = "analyse analyze anti any array asc asof asymmetric at authorization binary both by cast \
    collation column columns concurrently deferrable desc describe do end false fetch for freeze full generated glob ilike \
    initially isnull lambda lateral leading like map notnull offset only overlaps pivot pivot_longer pivot_wider placing \
    positional qualify returning semi show similar some struct summarize symmetric tablesample trailing true try_cast \
    tuple unpack unpivot variadic verbose window";
pub(super) const MYSQL: &str = "add alter analyze asc before between binary both by call cascade change char character column \
    condition continue convert cube cume_dist current_date current_time current_timestamp current_user cursor database \
    databases dec decimal declare delayed delete dense_rank desc describe div double drop dual each empty exists exit \
    explain false fetch first_value float for force fulltext function generated get grant grouping groups if ignore \
    index insert int integer interval key keys kill lag last_value lateral lead leading leave like lines load lock \
    long loop match mod nth_value ntile numeric of offset option out over partition percent_rank precision procedure \
    range rank read real recursive regexp release rename repeat replace require restrict return revoke rlike row \
    row_number rows schema separator set show signal spatial sql starting stored system trailing trigger true undo \
    unlock unsigned update usage use values varchar virtual while window write xor year_month";

pub(super) const TRINO: &str = "alter between by cast cube current_catalog current_date current_path current_role current_schema \
    current_time current_timestamp current_user deallocate delete describe drop end escape execute exists extract false for \
    full grouping insert json_array json_exists json_object json_query json_table json_value like listagg localtime \
    localtimestamp normalize prepare recursive rollup skip trim true uescape unnest values";

pub(super) fn is_reserved(own_words: &str, word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    // A search of the whole text first is far quicker than splitting it for every name.
    let holds = |words: &str| words.contains(&word) && words.split(' ').any(|reserved| reserved == word);
    holds(EVERYWHERE) || holds(own_words)
}
