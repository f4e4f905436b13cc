#!/bin/sh
/sbin/lab-hardware start
