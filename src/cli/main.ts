#!/usr/bin/env node
import "./registry.js";
