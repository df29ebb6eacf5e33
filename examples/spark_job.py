"""Decrypt a Spark DataFrame. Workers get the key file's location, and read it once each."""

import os
import sys
import tempfile

from pyspark.sql import SparkSession, functions
from sample_data import FIELDS, NONCE, check, write_sample

import ltbulk
from ltbulk.tables import Decryptor

os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
local = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")

with local.getOrCreate() as spark, tempfile.TemporaryDirectory() as folder:
    keys, telemetry = write_sample(folder)
    job = Decryptor("gift-cofb", keys=keys, nonce=NONCE, fields=FIELDS)

    df = ltbulk.spark.decrypt(spark.read.parquet(telemetry), job)

    totals = df.where("status = 'ok'").agg(functions.count("*"), functions.sum("temperature"))
    check(*totals.first())
