"""Against a local S3 server, with dummy keys."""

import uuid
from pathlib import Path

import boto3
import pytest
import s3fs
import xarray as xr
from clusters import Cluster
from helpers import snapshot
from moto.server import ThreadedMotoServer

import chaoskit

pytestmark = pytest.mark.slow

QUICK = "fliptime --grid 128 --t-max 0.5"
KEY, SECRET = "DUMMYACCESSKEY", "dummy-secret-3141"


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(endpoint, monkeypatch):
    for name, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    return boto3.resource("s3", endpoint_url=endpoint).create_bucket(Bucket=uuid.uuid4().hex)


def contents(bucket, prefix=""):
    found = bucket.objects.filter(Prefix=prefix)
    return {item.key.removeprefix(prefix): item.get()["Body"].read() for item in found}


def test_a_run_is_written_read_repaired_and_replaced(cli, bucket):
    url = f"s3://{bucket.name}/runs/map.zarr"
    bucket.put_object(Key="runs/map.zarr.txt", Body=b"a neighbour")
    reply = cli(f"{QUICK} -o {url} --json --plot")
    assert (reply.json["store"], reply.json["figure"]) == (url, "map.png")
    cli(f"{QUICK} -o local.zarr")
    assert contents(bucket, "runs/map.zarr/") == snapshot("local.zarr")
    assert chaoskit.open(url).equals(xr.open_zarr("local.zarr"))
    assert "nothing was computed" in cli(f"{QUICK} -o {url}").err
    assert cli("info --json").json["store"] == url

    bucket.put_object(Key="runs/map.zarr/flip_time/c/0/0", Body=b"damaged")
    bucket.Object("runs/map.zarr/status/c/1/1").delete()
    assert cli(f"info {url} --check").code == 1
    assert "50.0% of its cells are done" in cli(f"{QUICK} -o {url}").err
    assert contents(bucket, "runs/map.zarr/") == snapshot("local.zarr")

    other = "simulate --t-max 1"
    assert cli(f"{other} -o {url}").code == 2
    for out in (url, "local.zarr"):
        assert cli(f"{other} -o {out} --overwrite").code == 0
    assert contents(bucket, "runs/map.zarr/") == snapshot("local.zarr")
    assert contents(bucket, "runs/map.zarr.txt") == {"": b"a neighbour"}


@pytest.mark.parametrize("out", ["", "thesis", "thesis/draft.tex"])
def test_other_objects_are_left_alone(cli, bucket, out):
    bucket.put_object(Key="thesis/draft.tex", Body=b"years of work")
    reply = cli(f"{QUICK} --overwrite -o s3://{bucket.name}/{out}")
    assert reply.code == 2
    assert contents(bucket) == {"thesis/draft.tex": b"years of work"}


def test_a_bucket_that_does_not_exist(cli, bucket):
    reply = cli(f"{QUICK} -o s3://no-such-bucket/map.zarr")
    assert reply.code == 2
    assert "bucket does not exist" in reply.err


def test_credentials_in_a_url_are_refused_and_not_repeated(cli, bucket):
    reply = cli(f"{QUICK} -o s3://{KEY}:{SECRET}@{bucket.name}/map.zarr")
    assert reply.code == 2
    assert SECRET not in reply.err + reply.out


def test_an_error_that_quotes_a_credential_is_scrubbed(cli, bucket, monkeypatch):
    async def refuse(*_, **__):
        raise PermissionError(f"The key {KEY} with {SECRET} is not known")

    monkeypatch.setattr("s3fs.S3FileSystem._call_s3", refuse)
    assert "The key [hidden] with [hidden]" in cli(f"{QUICK} -o s3://{bucket.name}/map.zarr").err


def test_workers_write_to_the_bucket_and_no_credential_is_kept_or_logged(
    bucket, endpoint, tmp_path
):
    options = {"key": "ANOTHERKEY", "secret": "another-secret", "endpoint_url": endpoint}
    run = {"grid": 128, "t_max": 0.5, "storage_options": options}

    def break_writing():
        from chaoskit.store.writer import Writer

        Writer.write = None

    with Cluster(tmp_path) as cluster:
        cluster.add_worker()
        ds = chaoskit.fliptime(**run, out=f"s3://{bucket.name}/a.zarr", client=cluster.client)
        cluster.client.run(break_writing)
        with pytest.raises(chaoskit.RunError, match="failed on the cluster") as failure:
            chaoskit.fliptime(**run, out=f"s3://{bucket.name}/b.zarr", client=cluster.client)
    assert ds.equals(chaoskit.fliptime(grid=128, t_max=0.5))
    logs = [path.read_bytes() for path in Path().glob("*.log")]
    assert b"Compute Failed" in b"".join(logs)
    everything = b"".join(
        [*contents(bucket).values(), *logs, f"{failure.value}{ds.attrs}".encode()]
    )
    assert not any(
        word.encode() in everything for word in (KEY, SECRET, "ANOTHERKEY", "another-secret")
    )


@pytest.mark.parametrize("name", ["run[1].zarr", "run*.zarr", "ru[a-z]1.zarr"])
def test_a_path_is_no_pattern(cli, bucket, name):
    for out in ("run1.zarr", name):
        cli(f"fliptime --grid 4 -o s3://{bucket.name}/{out}")
    neighbour = contents(bucket, "run1.zarr/")
    for out in (f"s3://{bucket.name}/{name}", "local.zarr"):
        assert cli(f"simulate --t-max 0.1 -o {out} --overwrite").code == 0
    assert contents(bucket, "run1.zarr/") == neighbour
    assert contents(bucket, f"{name}/") == snapshot("local.zarr")


@pytest.mark.parametrize("is_reported", [True, False])
def test_a_store_is_not_replaced_while_its_tiles_cannot_be_deleted(cli, bucket, is_reported):
    url, call = f"s3://{bucket.name}/map.zarr", s3fs.S3FileSystem._call_s3

    async def refuse(fs, method, *args, **kwargs):
        if not (method.startswith("delete") and "flip_time/c/0" in str(kwargs)):
            return await call(fs, method, *args, **kwargs)
        if is_reported:
            raise PermissionError("Access Denied")
        return {}

    cli(f"{QUICK} -o {url}")
    other = f"{QUICK} --set m2=3 --overwrite -o"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(s3fs.S3FileSystem, "_call_s3", refuse)
        reply = cli(other, url)
    assert reply.code
    assert "delete" in reply.err
    assert not cli(f"info {url} --json").json["complete"]
    assert cli(other, url).code == cli(other, "local.zarr").code == 0
    assert contents(bucket, "map.zarr/") == snapshot("local.zarr")
