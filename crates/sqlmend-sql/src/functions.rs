//! The functions that a query may call.
//!
//! All of them compute from their arguments or read the clock. None reads files or settings, runs text as SQL, takes a
//! lock, sleeps or changes anything. Most lists serve all dialects: a name that an engine lacks is simply its error.

use std::collections::HashSet;
use std::sync::LazyLock;

use sqlmend_catalog::Dialect;

const AGGREGATES: &str = "count sum avg min max total group_concat string_agg array_agg bool_and bool_or every \
    bit_and bit_or bit_xor any_value stddev stddev_pop stddev_samp std variance var_pop var_samp corr covar_pop \
    covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy mode median \
    percentile percentile_cont percentile_disc json_agg jsonb_agg json_object_agg jsonb_object_agg json_arrayagg \
    json_objectagg json_group_array json_group_object jsonb_group_array jsonb_group_object range_agg range_intersect_agg \
    approx_distinct approx_percentile approx_most_frequent arbitrary count_if max_by min_by listagg histogram map_agg \
    multimap_agg map_union geometric_mean skewness kurtosis";

const WINDOWS: &str =
    "row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value";

const LOGIC: &str = "coalesce nullif ifnull isnull if iif nvl nvl2 greatest least grouping rollup cube row array all any \
    some num_nulls num_nonnulls likely unlikely likelihood typeof pg_typeof elt field interval enum_range enum_first \
    enum_last";

const NUMBERS: &str = "abs sign round ceil ceiling floor trunc truncate mod div pow power sqrt cbrt exp ln log log2 \
    log10 pi degrees radians sin cos tan cot asin acos atan atan2 sinh cosh tanh asinh acosh atanh sind cosd tand cotd \
    asind acosd atand atan2d random rand gcd lcm factorial scale min_scale trim_scale width_bucket conv bin oct \
    bit_count crc32 to_number to_hex int2 int4 int8 float4 float8 numeric";

const TEXT: &str = "length char_length character_length octet_length bit_length lower upper lcase ucase initcap \
    casefold substr substring substring_index mid left right instr locate position strpos split_part starts_with trim \
    ltrim rtrim btrim lpad rpad concat concat_ws replace translate reverse repeat space insert overlay format printf \
    quote quote_ident quote_literal quote_nullable ascii chr char ord unicode unistr hex unhex encode decode to_base64 \
    from_base64 md5 sha sha1 sha2 sha224 sha256 sha384 sha512 soundex strcmp find_in_set make_set export_set like glob \
    regexp_like regexp_instr regexp_substr regexp_replace regexp_count regexp_match regexp_matches \
    regexp_split_to_array regexp_split_to_table string_to_array string_to_table normalize to_ascii convert_from \
    convert_to text unaccent similarity word_similarity levenshtein difference metaphone natural_sort_key uuid \
    gen_random_uuid bin_to_uuid uuid_to_bin is_uuid get_byte get_bit to_tsvector to_tsquery plainto_tsquery \
    phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd ts_headline setweight bm25 highlight snippet";

const TIME: &str = "now current_date current_time current_timestamp localtime localtimestamp curdate curtime sysdate \
    utc_date utc_time utc_timestamp clock_timestamp statement_timestamp transaction_timestamp date time datetime \
    timestamp timestamptz julianday unixepoch strftime timediff age date_part date_trunc date_bin date_add date_sub \
    date_subtract adddate subdate addtime subtime add_months datediff timestampdiff timestampadd date_format \
    time_format get_format str_to_date to_char to_date to_timestamp from_unixtime unix_timestamp convert_tz timezone \
    year quarter month week day hour minute second microsecond weekday weekofyear yearweek dayname monthname \
    dayofmonth dayofweek dayofyear last_day to_days from_days to_seconds time_to_sec sec_to_time period_add \
    period_diff makedate maketime make_date make_time make_timestamp make_timestamptz make_interval justify_days \
    justify_hours justify_interval isfinite extract";

const JSON: &str = "json jsonb to_json to_jsonb row_to_json array_to_json json_array json_object json_build_array \
    json_build_object json_extract json_extract_path json_extract_path_text json_value json_query json_exists \
    json_unquote json_quote json_type json_typeof json_valid json_length json_array_length json_depth json_keys \
    json_object_keys json_contains json_contains_path json_overlaps json_search json_set json_insert json_replace \
    json_remove json_patch json_merge_patch json_merge_preserve json_array_append json_array_insert json_strip_nulls \
    json_pretty json_each json_each_text json_tree json_table json_array_elements json_array_elements_text \
    json_to_record json_to_recordset json_path_query json_path_query_array json_path_query_first json_path_exists \
    json_path_match";

const COLLECTIONS: &str = "dual generate_series generate_subscripts unnest cardinality array_length array_lower \
    array_upper array_ndims array_dims array_append array_prepend array_cat array_remove array_replace array_position \
    array_positions array_to_string array_reverse array_sort trim_array int4range int8range numrange daterange tsrange \
    tstzrange isempty lower_inc upper_inc lower_inf upper_inf range_merge";

const PLACES: &str = "point st_x st_y st_astext st_geomfromtext st_asgeojson st_makepoint st_point st_setsrid st_srid \
    st_distance st_distance_sphere st_distancesphere st_dwithin st_within st_contains st_intersects st_area st_length \
    st_centroid host masklen network family inet_aton inet_ntoa inet6_aton inet6_ntoa is_ipv4 is_ipv6";

const TRINO: &str = "try try_cast is_nan is_finite is_infinite split regexp_extract regexp_extract_all regexp_split \
    regexp_position levenshtein_distance hamming_distance codepoint to_utf8 from_utf8 from_hex format_number date_diff \
    date_parse parse_datetime format_datetime from_iso8601_date from_iso8601_timestamp to_iso8601 to_unixtime \
    at_timezone with_timezone day_of_week day_of_month day_of_year dow doy week_of_year year_of_week last_day_of_month \
    millisecond to_milliseconds json_extract_scalar json_parse json_format json_size json_array_contains json_array_get \
    element_at contains sequence slice flatten array_join array_distinct array_max array_min array_union array_intersect \
    array_except arrays_overlap transform filter reduce any_match all_match none_match zip map map_keys map_values \
    map_entries map_from_entries split_to_map url_extract_host url_extract_path url_extract_parameter url_decode";

/// Many of these names are free on other engines, where a user's function may have one, so they count only on DuckDB.
const DUCKDB_AGGREGATES: &str = "approx_count_distinct approx_quantile approx_top_k arg_max arg_max_null arg_min \
    arg_min_null argmax argmin count_star countif entropy favg first fsum geomean histogram_exact kahan_sum kurtosis_pop \
    last list mad mean product quantile quantile_cont quantile_disc reservoir_quantile sem sumkahan wavg weighted_avg";
const DUCKDB: &str = "add ago aggregate apply bar base64 century columns damerau_levenshtein datepart datesub datetrunc \
    days_in_month decade divide editdist3 ends_with enum_code epoch epoch_ms epoch_ns epoch_us equi_width_bins even fdiv \
    fill fmod format_bytes from_json gamma get_current_timestamp hamming hash isinf isnan isodow isoyear jaccard \
    jaro_similarity jaro_winkler_similarity json_extract_string json_structure json_transform julian len lgamma \
    make_timestamp_ms make_timestamp_ns multiply nanosecond nfc_normalize prefix range rank_dense regexp_escape \
    regexp_full_match round_even roundbankers signbit str_split str_split_regex string_split string_split_regex \
    strip_accents strlen strptime subtract suffix time_bucket timezone_hour timezone_minute to_base to_hours \
    to_microseconds to_minutes to_months to_quarters to_weeks to_years today try_strptime union_extract union_tag \
    union_value url_encode xor";
/// What follows `list_` or `array_`.
const DUCKDB_LISTS: &str = "aggr aggregate any_value append apply avg bool_and bool_or cat concat contains \
    cosine_distance cosine_similarity count distance distinct dot_product element extract filter first grade_up has \
    has_all has_any histogram indexof inner_product intersect last max median min mode pack pop_back pop_front position \
    prepend product reduce resize reverse reverse_sort select slice sort stddev_pop stddev_samp string_agg sum transform \
    unique value var_pop var_samp where zip";
const DUCKDB_STRUCTS_AND_MAPS: &str = "struct_concat struct_contains struct_extract struct_extract_at struct_insert \
    struct_keys struct_pack struct_update struct_values map_concat map_contains map_contains_entry map_contains_value \
    map_extract map_extract_value";

/// Built-ins of the MySQL family and SQLite that the catalog cannot list, and that must not even be prepared.
const HARMFUL: &str = "sleep benchmark load_file get_lock release_lock release_all_locks is_free_lock is_used_lock \
    master_pos_wait source_pos_wait master_gtid_wait wait_for_executed_gtid_set nextval setval lastval last_insert_id \
    sys_exec sys_eval load_extension readfile writefile edit fts3_tokenizer \
    pg_sleep pg_read_file getenv";
/// Families of PostgreSQL functions, which are refused even where the extension that brings them is not installed.
const HARMFUL_PREFIXES: [&str; 3] = ["dblink", "pg_file_", "lo_"];

fn words(lists: &[&'static str]) -> HashSet<&'static str> {
    lists.iter().flat_map(|list| list.split_whitespace()).collect()
}

static ALLOWED: LazyLock<HashSet<&str>> =
    LazyLock::new(|| words(&[AGGREGATES, WINDOWS, LOGIC, NUMBERS, TEXT, TIME, JSON, COLLECTIONS, PLACES, TRINO]));
static FOLDING: LazyLock<HashSet<&str>> = LazyLock::new(|| words(&[AGGREGATES]));

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn is_own_aggregate(dialect: Dialect, name: &str) -> bool {
    match dialect {
        Dialect::DuckDb => is_among(DUCKDB_AGGREGATES, name),
        Dialect::Sqlite | Dialect::Postgres | Dialect::MySql(_) | Dialect::MariaDb(_) | Dialect::Trino => false,
    }
}

fn is_own_scalar(dialect: Dialect, name: &str) -> bool {
    match dialect {
        Dialect::DuckDb => match name.strip_prefix("list_").or_else(|| name.strip_prefix("array_")) {
            Some(action) => is_among(DUCKDB_LISTS, action),
            None => is_among(DUCKDB, name) || is_among(DUCKDB_STRUCTS_AND_MAPS, name),
        },
        Dialect::Sqlite | Dialect::Postgres | Dialect::MySql(_) | Dialect::MariaDb(_) | Dialect::Trino => false,
    }
}

pub fn is_allowed(dialect: Dialect, name: &str) -> bool {
    ALLOWED.contains(name)
        || name.strip_prefix("jsonb_").is_some_and(|rest| ALLOWED.contains(format!("json_{rest}").as_str()))
        || is_own_aggregate(dialect, name)
        || is_own_scalar(dialect, name)
}

pub fn is_harmful(name: &str) -> bool {
    is_among(HARMFUL, name) || HARMFUL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub fn is_aggregate(dialect: Dialect, name: &str, arguments: usize) -> bool {
    let compares_within_row =
        dialect.facts().has_extremes_of_arguments && arguments > 1 && matches!(name, "min" | "max");
    (FOLDING.contains(name) && !compares_within_row) || is_own_aggregate(dialect, name)
}
