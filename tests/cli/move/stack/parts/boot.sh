#!/bin/sh
echo TOKEN PASSWORD > /etc/app
