#!/usr/bin/env node
import "./every-command.ts";
