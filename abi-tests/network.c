/*
 * Logins and certificates between a source and `deuce serve`.
 *
 * The folder TEST_CERTIFICATES holds two authorities, ca.pem and other-ca.pem, and two certificates that
 * the first has signed: `server` for 127.0.0.1 and `misnamed` for another host. Each has a .pem, a .key,
 * and a .sha256 with its fingerprint in hexadecimal.
 */
#include "support_replication.h"

static const char *certificate_file(const char *name, const char *extension) {
    const char *folder = getenv("TEST_CERTIFICATES");
    if (!folder) FAIL("set TEST_CERTIFICATES to the folder that this file describes");
    return format("%s/%s.%s", folder, name, extension);
}

static const char *trusting(const char *authority) { return format("?ca=%s", certificate_file(authority, "pem")); }

static const char *pinning(const char *name) {
    return format("?fingerprint=sha256:%s", (const char *)read_file(certificate_file(name, "sha256")).data);
}

static const char *tls_address(const Server *server, const char *trust) {
    return format("tls://127.0.0.1:%d/shop.add%s", server->port, trust);
}

static Server serve_with_certificate(const char *name) {
    make_shop("branch", ITEM_FIELDS);
    Server server = reserve_server();
    start_server(&server, "branch",
                 ARGUMENTS("--cert", certificate_file(name, "pem"), "--key", certificate_file(name, "key")));
    return server;
}

static UNSIGNED32 test_connection(Head head, const char *address) {
    return try_sql(head.connection,
                   format("EXECUTE PROCEDURE sp_TestReplicationConnection('%s', 'adssys', '')", address));
}

static void an_untrusted_certificate_is_refused(void) {
    Server server = serve_with_certificate("server");
    Head head = make_head(ITEM_FIELDS);
    const char *wrong_trusts[] = {"", trusting("other-ca"), pinning("misnamed")};
    for (size_t i = 0; i < COUNT(wrong_trusts); i++) {
        FAILS(7200, test_connection(head, tls_address(&server, wrong_trusts[i])));
        CHECK_CONTAINS(last_error(), "certificate");
    }

    subscribe(head.connection, "branch", tls_address(&server, trusting("other-ca")));
    insert_row(head.items, "1|a");
    DRAIN_FAILS(head);
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "certificate");
    CHECK_ITEMS("branch", "");

    set_subscription(head, "TARGET", tls_address(&server, trusting("ca")));
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a");
    stop_server(&server);
}

static void a_connection_string_asks_for_tls_and_keeps_no_password(void) {
    Server server = serve_with_certificate("server");
    ADSHANDLE branch = connect_site("branch");
    SQL(branch, "EXECUTE PROCEDURE sp_CreateUser('courier', 'hunter2', NULL)");
    Head head = make_head(ITEM_FIELDS);
    subscribe(head.connection, "branch", format("\\\\127.0.0.1:%d\\shop.add", server.port));
    insert_row(head.items, "1|a");
    DRAIN_FAILS(head);
    const char *options = format("CommType=TLS;TLSCertificate=%s;User ID=courier", certificate_file("ca", "pem"));
    set_subscription(head, "CONNECTION_STRING", format("%s;Password=hunter2;TLSCommonName=elsewhere", options));
    DRAIN_FAILS(head);
    CHECK_CONTAINS(last_error(), "certificate");
    set_subscription(head, "CONNECTION_STRING", options);
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a");
    Bytes stored = read_file("head/shop.am");
    for (size_t i = 0; i + 7 <= stored.length; i++) CHECK(memcmp(stored.data + i, "hunter2", 7) != 0);
    stop_server(&server);
}

static void a_certificate_for_another_host_passes_only_when_pinned(void) {
    Server server = serve_with_certificate("misnamed");
    Head head = make_head(ITEM_FIELDS);
    FAILS(7200, test_connection(head, tls_address(&server, trusting("ca"))));
    CHECK_CONTAINS(last_error(), "certificate");
    subscribe(head.connection, "branch", tls_address(&server, pinning("misnamed")));
    insert_row(head.items, "1|a");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a");
    stop_server(&server);
}

static void tls_does_not_fall_back_to_plain_text(void) {
    make_shop("branch", ITEM_FIELDS);
    Server server = reserve_server();
    Head head = make_head(ITEM_FIELDS);
    FAILS(7200, test_connection(head, address_of(&server)));
    start_server(&server, "branch", NULL);
    FAILS(7200, test_connection(head, tls_address(&server, trusting("ca"))));
    OK(test_connection(head, address_of(&server)));
    stop_server(&server);
}

static void check_no_file_holds(const char *site, const char *secret) {
    size_t length = strlen(secret);
    for (const char **name = names_in(site); *name; name++) {
        Bytes file = read_file(format("%s/%s", site, *name));
        for (size_t at = 0; at + length <= file.length; at++)
            if (memcmp(file.data + at, secret, length) == 0) FAIL("%s/%s holds a password", site, *name);
    }
}

static void a_wrong_password_is_refused_and_no_password_is_shown(void) {
    make_shop("branch", ITEM_FIELDS);
    ADSHANDLE branch = connect_site("branch");
    OK(AdsDDCreateUser(branch, NULL, U8("courier"), U8("secret-right"), NULL));
    OK(AdsDisconnect(branch));
    Server server = reserve_server();
    start_server(&server, "branch", NULL);
    Head head = make_head(ITEM_FIELDS);
    SQL(head.connection, "EXECUTE PROCEDURE sp_CreateSubscription('branch', 'stock', '%s', 'courier', 'secret-wrong')",
        address_of(&server));
    insert_row(head.items, "1|a");
    DRAIN_FAILS(head);
    CHECK(!strstr(last_error(), "secret-"));
    CHECK_CONTAINS(status_text("head", "branch", "last_error"), "7078");
    CHECK_ITEMS("branch", "");

    set_subscription(head, "PASSWORD", "secret-right");
    DRAIN(head);
    CHECK_ITEMS("branch", "1|a");
    CHECK(!strstr(output_of(DEUCE("status", dictionary_of("head"), "--json")), "secret-"));
    stop_server(&server);
    close_head(head);
    check_no_file_holds("head", "secret-");
    check_no_file_holds("branch", "secret-");
}

RUN_CASES(CASE(a_connection_string_asks_for_tls_and_keeps_no_password), CASE(an_untrusted_certificate_is_refused),
          CASE(a_certificate_for_another_host_passes_only_when_pinned), CASE(tls_does_not_fall_back_to_plain_text),
          CASE(a_wrong_password_is_refused_and_no_password_is_shown))
