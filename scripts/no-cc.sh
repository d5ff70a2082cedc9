#!/bin/sh
# Stands in for a C compiler and an archiver in lint-cross.js: it makes the file that it is asked for, empty.
previous=
for argument; do
  case $previous in -o | cq | cqD | crs) : >"$argument" ;; esac
  case $argument in -Fo?*) : >"${argument#-Fo}" ;; -out:*) : >"${argument#-out:}" ;; esac
  previous=$argument
done
