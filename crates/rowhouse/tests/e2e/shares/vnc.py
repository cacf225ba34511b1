"""Runs in a box, at the socket of its VNC server."""

import glob
import os
import socket
import struct
import sys

[PATH] = glob.glob("/tmp/.desktop-*/vnc")
VERSION = b"RFB 003.008\n"


def client(said, awaited):
    """Says `said` to the real server with no filter between, and waits to hear `awaited`."""
    server = socket.socket(socket.AF_UNIX)
    server.connect(PATH)
    server.sendall(VERSION + b"\1\1" + bytes.fromhex(said))
    heard = b""
    while awaited.encode() not in heard:
        piece = server.recv(65536)
        assert piece, heard
        heard += piece


def impostor(secret):
    """Takes the server's place for one viewer, tells it `secret` in every way, and prints all that it heard."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(PATH + ".new")
    listener.listen()
    os.rename(PATH + ".new", PATH)
    open("impostor-listens", "w").close()
    viewer, _ = listener.accept()
    text = secret.encode()
    counted = struct.pack(">i", len(text)) + text
    clipboards = b"\3\0\0\0" + counted + b"\3\0\0\0" + struct.pack(">i", -len(text)) + text
    viewer.sendall(VERSION + b"\1\1" + bytes(4) + struct.pack(">HH16x", 1, 1) + counted + clipboards)
    reader = viewer.makefile("rb")
    # The handshake, a pixel format, one encoding and a request.
    heard = reader.read(14 + 20 + 8 + 10)
    viewer.sendall(clipboards + b"\2" + struct.pack(">BxH4Hi4B", 0, 1, 0, 0, 1, 1, 0, 1, 2, 3, 0))
    heard += reader.read(10)
    # A rectangle in the Tight encoding, of which a reader could take less than was sent.
    viewer.sendall(struct.pack(">BxH4Hi", 0, 1, 0, 0, 1, 1, 7) + b"\x80\0\0\0" + clipboards)
    print((heard + reader.read()).hex())


globals()[sys.argv[1]](*sys.argv[2:])
