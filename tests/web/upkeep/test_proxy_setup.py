from revoir.proxy.server import Proxy


def test_the_page_names_the_running_proxy_and_never_the_token(user, client):
    assert "The proxy is not running" in client.navigate("/setup").text
    with Proxy(user, port=0, proxies={}) as proxy:
        page = client.navigate("/setup").text
        assert client.get("/setup/revoir-ca.crt").body == proxy.authority.certificate_path.read_bytes()
    assert f"127.0.0.1:{proxy.port}" in page
    assert "not running" not in page
    assert user.token() not in page


def test_the_pac_file_needs_no_credential_and_tells_only_the_port(user, client, revoir):
    with Proxy(user, port=0, proxies={}) as proxy:
        script = client.send("/proxy.pac").text
    assert f'"PROXY 127.0.0.1:{proxy.port}"' in script
    assert not [secret for secret in (user.token(), user.name, *user.settings().excluded) if secret in script]
    assert client.send("/proxy.pac", {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert client.send("/proxy.pac", {"Host": "rebound.test"}).status == 403
