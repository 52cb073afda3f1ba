#!/bin/sh
# Runs $CHROMIUM without the address bar's pop-ups. They are web pages, which it would load for every new profile.
# Chromium reads only one --disable-features, so they are added to Playwright's.
for argument; do
  shift
  case $argument in --disable-features=*) argument=$argument,WebUIOmniboxPopup,WebUIOmniboxAimPopup ;; esac
  set -- "$@" "$argument"
done
exec "$CHROMIUM" "$@"
