"""Migrations for the pickles of earlier releases."""

from skts._core import StaticEncoder, register_old_module

register_old_module("skts.irregular._statics", StaticEncoder)
