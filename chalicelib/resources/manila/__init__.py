"""Manila: shared file systems."""

INDEX = {
    "OS::Manila::SecurityService": "network:SecurityService",
    "OS::Manila::Share": "share:Share",
    "OS::Manila::ShareNetwork": "network:ShareNetwork",
    "OS::Manila::ShareType": "share_type:ShareType",
}
