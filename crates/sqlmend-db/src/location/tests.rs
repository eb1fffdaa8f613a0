use super::*;
use crate::tls::TlsMode;

fn server(url: &str) -> Server {
    match Location::parse(url).unwrap().0 {
        Place::Server(server) => *server,
        _ => panic!("{url} was read as a file"),
    }
}

fn postgres_with(rest: &str, variables: &[(&str, &str)]) -> Server {
    let lookup = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
    url::parse(ServerKind::Postgres, rest, &lookup).unwrap()
}

#[test]
fn passwords_may_hold_anything_and_are_never_shown() {
    for (written, meant) in
        [("p@ss/w?rd#1:x", "p@ss/w?rd#1:x"), ("a%40b%25", "a@b%"), ("100%", "100%"), ("密码", "密码")]
    {
        let parsed = server(&format!(
            "postgresql+psycopg://ann:{written}@db.example:6432/shop?sslmode=require&application_name=a@b"
        ));
        assert_eq!(parsed.password.as_deref(), Some(meant));
        assert_eq!(parsed.to_string(), "postgres://ann@db.example:6432/shop?sslmode=require&application_name=a@b");
        assert_eq!((parsed.tls.mode, parsed.application_name.as_str()), (TlsMode::Require, "a@b"));
    }
    assert_eq!(server("trino://ann@h/a?token=s3cret&password=s3cret").to_string(), "trino://ann@h:8080/a");
}

#[test]
fn the_shown_form_connects_in_the_same_way() {
    for url in [
        "postgres://ann%40corp@a:1,[::1]:2/my%20shop?options=-c%20search_path%3Dsales&target_session_attrs=standby",
        "postgres://ann@:5432/shop?host=/run/postgresql&schema=sales",
        "postgres://ann@h:6543/shop?sslmode=require&channel_binding=require&pgbouncer=true&connect_timeout=0",
        "mysql://ann@[::1]:3306/shop?ssl-mode=REQUIRED",
    ] {
        assert_eq!(server(url).to_string(), url);
    }
    assert_eq!(server("postgres://ann@%2Frun%2Fpg/shop").address.host, "/run/pg");
    assert_eq!(server("postgres://h/shop?schema=sales").session_options(), "-c search_path=sales");
}

#[test]
fn naming_an_authority_asks_for_verification() {
    for (url, mode) in [
        ("postgres://h/d?sslrootcert=system", TlsMode::VerifyFull),
        ("postgres://h/d?sslrootcert=ca.pem", TlsMode::VerifyAuthority),
        ("mysql://h/d?ssl-ca=ca.pem", TlsMode::VerifyAuthority),
        ("mysql://h/d?sslaccept=strict", TlsMode::VerifyFull),
    ] {
        assert_eq!(server(url).tls.mode, mode, "{url}");
    }
}

#[test]
fn the_url_outranks_a_service_which_outranks_the_variables() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".pg_service.conf"), "[other]\nport=1\n[shop]\n# note\nport=7\nuser=bo\n").unwrap();
    let variables = [
        ("HOME", home.path().to_str().unwrap()),
        ("PGHOST", "db"),
        ("PGPORT", "9"),
        ("PGSSLMODE", "verify-full"),
        ("PGOPTIONS", "-c role=east"),
    ];
    let parsed = postgres_with("ann@/shop?service=shop", &variables);
    assert_eq!(parsed.to_string(), "postgres://ann@db:7/shop?service=shop");
    assert_eq!((parsed.tls.mode, parsed.session_options().as_str()), (TlsMode::VerifyFull, "-c role=east"));
}

#[test]
fn the_first_matching_line_of_a_private_password_file_is_used() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, b"db:5432:other:ann:no\r\ndb:*:shop:ann:a\\:b\r\n*:*:*:*:late\r\n").unwrap();
    let parsed = postgres_with("ann@db/shop", &[("PGPASSFILE", file.path().to_str().unwrap())]);
    assert_eq!(password_from_file(&parsed, &parsed.address).as_deref(), Some("a:b"));
}

#[test]
fn a_database_is_the_same_for_every_account_but_its_rows_may_differ() {
    let east = Location::parse("postgres://ann@127.0.0.1/shop?options=-c%20role=east").unwrap();
    let west = Location::parse("postgresql://ann@localhost:5432/shop?options=-c%20role=west").unwrap();
    assert_eq!(
        Location::parse("postgres://ann@127.0.0.1/shop").unwrap().identity(),
        Location::parse("postgresql://bob@localhost:5432/shop").unwrap().identity()
    );
    assert_ne!(east.identity(), west.identity());
    assert_ne!(east.viewpoint(), west.viewpoint());
}

#[test]
fn mistakes_are_named_without_quoting_the_url() {
    for (url, cause) in [
        ("postgres://ann:hunter2/shop", "port"),
        ("mysql://h/db?hunter2", "parameter"),
        ("postgres://h/db?sslcrl=hunter2", "sslcrl"),
        ("postgres://h/db?sslmode=require&sslrootcert=system", "verify-full"),
        ("oracle://a:hunter2@h", "oracle"),
    ] {
        let message = Location::parse(url).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}
